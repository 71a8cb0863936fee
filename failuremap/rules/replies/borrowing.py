"""What an answer takes from the reply's other blocks."""

from __future__ import annotations

import ast
import builtins
import textwrap
from collections.abc import Set
from contextlib import suppress

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import Statement, bound_by
from failuremap.rules.replies.blocks import MOST_LINES, Block
from failuremap.rules.replies.trees import TOO_ODD, statements_of, tree_of


def with_helpers(code: str, earlier: list[Block], later: list[Block], given: str) -> str:
    """Earlier blocks of nothing but helpers are taken whole. `given` is the record's own helpers.

    Other blocks also quote old code and show examples, so they give only names that nothing else defines.
    """
    if sum(block.text.count("\n") + block.text.count(";") for block in (*earlier, *later)) > MOST_LINES:
        return code
    before, after = ([_statements_in(block) for block in part] for part in (earlier, later))
    offered = [item for block in (*before, *after) for item in block]
    if not offered or not (own := statements_of(tree_of(code))):
        return code
    helpers = [item for block in before if all(map(_is_a_helper, block)) for item in block]
    taken = {*helpers, *_lacking([*helpers, *own], offered, bound_by(statements_of(tree_of(given))))}
    with suppress(*TOO_ODD):
        return _joined([item for item in offered if item in taken], own, code)
    return code


def _statements_in(block: Block) -> list[Statement]:
    return statements_of(block.module or tree_of(textwrap.dedent(block.text)))


def _is_a_helper(item: Statement) -> bool:
    return (item.is_definition or item.is_import) and ENTRY_POINT not in item.binds


def _lacking(own: list[Statement], offered: list[Statement], given: Set[str]) -> set[Statement]:
    defined = {*given, *vars(builtins), *bound_by(own)}
    setters: dict[str, list[Statement]] = {}
    for item in offered:
        if _is_a_helper(item) or ENTRY_POINT not in item.reads | item.binds:
            for name in item.binds | {name for name in item.changes if name in setters}:
                setters.setdefault(name, []).append(item)
    taken: set[Statement] = set()
    running = (item for item in own if item.is_definition or "__name__" not in item.reads)
    pending = [name for item in running for name in item.reads]
    while pending:
        if (name := pending.pop()) not in defined:
            found = [item for item in setters.pop(name, []) if item not in taken]
            taken.update(found)
            pending += [read for item in found for read in item.reads]
    return taken


def _joined(taken: list[Statement], own: list[Statement], code: str) -> str:
    if not taken:
        return code
    if any(map(_is_from_the_future, taken + own)):  # which must come first, so the code is written anew
        taken, code = sorted(taken + own, key=lambda item: not _is_from_the_future(item)), ""
    return "".join(f"{ast.unparse(item.node)}\n" for item in taken) + code


def _is_from_the_future(item: Statement) -> bool:
    return isinstance(item.node, ast.ImportFrom) and item.node.module == "__future__"
