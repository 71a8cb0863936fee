"""What a reply's function takes from the reply's other blocks."""

from __future__ import annotations

import ast
import builtins
import textwrap
from collections.abc import Iterable, Set
from contextlib import suppress

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import Statement, bound_by, parsed, statements


def with_helpers(code: str, earlier: Iterable[str], later: Iterable[str], given: str) -> str:
    """Earlier blocks of nothing but helpers are taken whole. `given` is the record's own helpers.

    Other blocks also quote old code and show examples, so they give only names that nothing else defines.
    """
    before, after = ([_statements_in(textwrap.dedent(block)) for block in part] for part in (earlier, later))
    offered = [item for block in (*before, *after) for item in block]
    if not offered:
        return code
    own = _statements_in(code)
    helpers = [item for block in before if all(map(_is_a_helper, block)) for item in block]
    taken = {*helpers, *_lacking([*helpers, *own], offered, bound_by(_statements_in(given)))}
    if taken:
        with suppress(SyntaxError, RecursionError, ValueError):
            nodes = [item.node for item in offered if item in taken] + [item.node for item in own]
            nodes.sort(key=lambda node: getattr(node, "module", None) != "__future__")
            parsed(whole := "".join(f"{ast.unparse(node)}\n" for node in nodes))
            return whole
    return code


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
            found = setters.pop(name, [])
            taken.update(found)
            pending += [read for item in found for read in item.reads]
    return taken


def _statements_in(block: str) -> list[Statement]:
    try:
        return statements(parsed(block))
    except (SyntaxError, RecursionError):
        return []
