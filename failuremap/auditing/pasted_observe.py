"""What must stand before a closing check that calls the oracle's `observe`, for it to run in the script."""

from __future__ import annotations

import ast

from failuremap.grading.reference import observe_of
from failuremap.record.record import Record
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statements import bound_by, is_a_future, statements


def calls_observe(check: str | None) -> bool:
    return "observe(" in (check or "")


def observe_for(record: Record, oracle: str) -> str:
    """The lines of `observe` and of what it uses, except those that the script has already."""
    script = statements(parsed(record.stages[0].source.encode()))
    known = {ast.dump(item.node) for item in script}
    items = statements(parsed(observe_of(oracle.removeprefix("\ufeff"), record.targets)))
    new = [item for item in items if ast.dump(item.node) not in known and not is_a_future(item.node)]
    text = "".join(f"{ast.unparse(item.node)}\n" for item in new)
    if bound_by(item for item in new if not item.is_import).isdisjoint(bound_by(script)):
        return text
    # It must not replace a helper that the script's own code calls.
    maker = ast.parse("def oracles_observe():\n    return observe\nobserve = oracles_observe()")
    function = maker.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body[:0] = (item.node for item in new)
    return f"{ast.unparse(maker)}\n"
