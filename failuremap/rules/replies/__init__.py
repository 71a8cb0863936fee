"""Finds the code to grade in a model's reply. Code is parsed here, never run.

1. `markup` drops reasoning, wrapper tags and whatever follows an end token, and cuts at fences.
2. `edits` applies each diff or SEARCH/REPLACE block to `broken`, and puts the result in the edit's place.
3. `blocks` finds the stretches of code, in fences or among the prose.
4. `answers` takes the last function or body that is not a stub or a quotation.
5. `needs` drops the demonstration after it, and adds the helpers that it needs from other blocks.

No step mends a syntax error, and none goes back to an earlier answer because of one.
"""

import ast
import re
from collections.abc import Sequence

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import final_answer
from failuremap.rules.replies.blocks import blocks_in
from failuremap.rules.replies.edits import with_edits_applied
from failuremap.rules.replies.markup import passages_in, without_markup
from failuremap.rules.replies.needs import with_what_it_needs
from failuremap.rules.replies.source import Prompt, tree_of

__all__ = ["Prompt", "code_in", "last_code_in"]


def code_in(reply: str, prompt: Prompt) -> str | None:
    """A module that defines `solve`, or None if the reply holds no answer.

    An answer that does not parse is given as it is, since the sandbox's Python may be newer than this one.
    """
    return last_code_in([reply], prompt)


def last_code_in(replies: Sequence[str], prompt: Prompt) -> str | None:
    """The code of the last reply that holds any, as `code_in` gives it.

    What may be a mere remark, such as a quoted name or call, counts only if no reply holds more.
    """
    guess = None
    for reply in reversed(replies):
        code, is_a_guess = _read(reply, prompt)
        if code and not is_a_guess:
            return code
        guess = guess or code
    return guess


def _read(reply: str, prompt: Prompt) -> tuple[str | None, bool]:
    """The reply's code, and whether it is only a guess that this was meant as an answer."""
    reply = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff"))
    if _is_a_clean_module(reply):
        return reply, False
    said = without_markup(reply)
    passages = with_edits_applied(passages_in(said), prompt)
    blocks = blocks_in(passages, said)
    if answer := final_answer(blocks, prompt):
        return with_what_it_needs(answer, blocks, prompt.helpers), answer.is_a_guess
    return None, False


def _is_a_clean_module(reply: str) -> bool:
    """Whether the whole reply is code, with one `solve` and only helpers and constants after it."""
    nodes = module.body if (module := tree_of(reply)) else []
    places = [place for place, node in enumerate(nodes) if getattr(node, "name", None) == ENTRY_POINT]
    if len(places) != 1:
        return False
    return not any(map(_is_out_of_place, nodes[: places[0]])) and all(map(_is_inert, nodes[places[0] + 1 :]))


def _is_out_of_place(node: ast.stmt) -> bool:
    """Whether a statement is prose or a body that happens to parse, as `solve.py` and `return x` do.

    `[PYTHON]` and `Answer: yes` are others.
    """
    if isinstance(node, ast.Expr):
        return not any(isinstance(part, ast.Call | ast.Constant) for part in ast.walk(node))
    return isinstance(node, ast.Return) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _is_inert(node: ast.stmt) -> bool:
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    is_a_helper = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign)
    return is_a_helper and names.isdisjoint([ENTRY_POINT, "input"])
