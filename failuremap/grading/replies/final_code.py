"""The steps that lead from a model's replies to the code that is graded."""

import ast
import re
from collections.abc import Sequence

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.answer_choice import final_answer, is_new
from failuremap.grading.replies.answer_needs import broken_with_mends, with_what_it_needs
from failuremap.grading.replies.chunks import MOST_TOKENS, chunks_of, joined, tokens_in, tree_of
from failuremap.grading.replies.code_blocks import blocks_in, passages_in, without_markup
from failuremap.grading.replies.mended_helpers import helpers_in, with_tables_rebuilt
from failuremap.grading.replies.merged_reply import merged_code_in
from failuremap.grading.replies.reply_edits import with_edits_applied


def last_code_in(replies: Sequence[str], spec: RepairSpec) -> str | None:
    """A module that defines `solve`, from the last reply that holds an answer; or None if none does.

    An answer that does not parse is given as it is, since the sandbox's Python may be newer than this one.
    An edit is applied to the code of the reply before it, if it matches there.
    What may be a mere remark, such as a quoted name or call, counts only if no reply holds more.
    """
    if not spec.is_one_function:
        return merged_code_in(replies, spec)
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
    if may_mend and (mended := broken_with_mends(blocks, spec)):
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
    before, after = nodes[: places[0]], nodes[places[0] + 1 :]
    return not any(map(_is_out_of_place, before)) and all(_is_inert(node, target) for node in after)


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
