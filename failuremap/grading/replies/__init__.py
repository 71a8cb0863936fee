"""Finds the code to grade in a model's reply. Code is parsed here, never run.

1. `markup` drops reasoning, wrapper tags and whatever follows an end token, and cuts at fences.
2. `edits` applies each diff or SEARCH/REPLACE block to `broken`, and puts the result in the edit's place.
3. `blocks` finds the stretches of code, in fences or among the prose.
4. `answers` takes the last function or body that is not a stub or a quotation.
5. `needs` drops the demonstration after it, and adds the helpers that it needs from other blocks.
6. `mends` makes an answer of `broken`, if the reply has no new `solve` but mends one of the record's helpers.
7. `rebuilding` adds what the script had built from a helper that is mended.

`limits` says how much of a large reply is parsed.

No step mends a syntax error, and none goes back to an earlier answer because of one.
"""

import ast
import re
from collections.abc import Sequence

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.answer_choice import final_answer, is_new, with_what_it_needs
from failuremap.grading.replies.code_blocks import blocks_in, passages_in, without_markup
from failuremap.grading.replies.mended_helpers import helpers_in
from failuremap.grading.replies.rebuilding import mended_helpers, with_tables_rebuilt
from failuremap.grading.replies.reply_edits import with_edits_applied
from failuremap.grading.replies.reply_source import MOST_TOKENS, chunks_of, joined, tokens_in, tree_of

__all__ = ["code_in", "last_code_in"]


def code_in(reply: str, spec: RepairSpec) -> str | None:
    """A module that defines `solve`, or None if the reply holds no answer.

    An answer that does not parse is given as it is, since the sandbox's Python may be newer than this one.
    """
    return last_code_in([reply], spec)


def last_code_in(replies: Sequence[str], spec: RepairSpec) -> str | None:
    """The code of the last reply that holds any, as `code_in` gives it.

    An edit is applied to the code of the reply before it, if it matches there.
    What may be a mere remark, such as a quoted name or call, counts only if no reply holds more.
    """
    answer = guess = None
    for reply in replies:
        code, is_a_guess = _read(reply, spec, answer)
        if is_a_guess:
            guess = code
        else:
            answer = code or answer
    return answer or guess


def _read(reply: str, spec: RepairSpec, earlier: str | None) -> tuple[str | None, bool]:
    """The reply's code, and whether it is only a guess that this was meant as an answer."""
    reply, helpers = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff")), helpers_in(spec)
    module = tree_of(reply) if tokens_in(reply) <= MOST_TOKENS else None
    if module and _is_clean(module, spec.entry_point):
        own = chunks_of(reply, module) if helpers.names else []
        chunks = with_tables_rebuilt(own, helpers, is_whole=True)
        return reply if chunks == own else joined(chunks), False
    said = without_markup(reply)
    blocks = blocks_in(with_edits_applied(passages_in(said), spec, earlier), said, spec.entry_point)
    answer = final_answer(blocks, spec)
    may_mend = helpers.names and not (answer and not answer.is_a_guess and is_new(answer, spec))
    if may_mend and (mended := mended_helpers(blocks, spec)):
        return joined(with_tables_rebuilt(mended, helpers, is_whole=False)), False
    if not answer:
        return None, False
    own = with_what_it_needs(answer, blocks, spec)
    return joined(with_tables_rebuilt(own, helpers, is_whole=True)), answer.is_a_guess


def _is_clean(module: ast.Module, target: str) -> bool:
    """Whether the whole reply is code, with one `solve` and only helpers and constants after it."""
    nodes = module.body
    places = [place for place, node in enumerate(nodes) if getattr(node, "name", None) == target]
    if len(places) != 1:
        return False
    return not any(map(_is_out_of_place, nodes[: places[0]])) and all(
        _is_inert(node, target) for node in nodes[places[0] + 1 :]
    )


def _is_out_of_place(node: ast.stmt) -> bool:
    """Whether a statement is prose or a body that happens to parse, as `solve.py` and `return x` do.

    `[PYTHON]` and `Answer: yes` are others.
    """
    if isinstance(node, ast.Expr):
        return not any(isinstance(part, ast.Call | ast.Constant) for part in ast.walk(node))
    return isinstance(node, ast.Return) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _is_inert(node: ast.stmt, target: str) -> bool:
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    is_a_helper = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign)
    return is_a_helper and names.isdisjoint([target, "input"])
