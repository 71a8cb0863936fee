"""For targets other than one function: the statements that go with them, and those that must wait."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from failuremap.record.record import HARNESS_NAMES
from failuremap.syntax.dependence import needed
from failuremap.syntax.statements import Statement, bound_by


def with_what_is_built_from(targets: Sequence[Statement], script: Sequence[Statement]) -> list[Statement]:
    """The targets' statements, and those others that can run only beside them, in the script's order.

    These are a subclass of a target, what fills a target in, and a helper that is made from one.
    """
    own = set(targets)
    program = [item for item in script if not (item.reads | item.binds) & HARNESS_NAMES]
    while own:
        names, last = bound_by(own), max(map(script.index, own))
        used = needed((name for item in own for name in item.reads), program, lambda item: item.binds)
        more = {
            item
            for item in program
            if _extends(item, names)
            or (item.changes & names and not item.binds and script.index(item) <= last + 1)
            or (item in used and _uses_at_once(item, names, program))
        }
        if more <= own:
            break
        own |= more
    return [item for item in script if item in own]


def those_that_wait_for(
    names: Iterable[str], among: Sequence[Statement], script: Sequence[Statement]
) -> list[Statement]:
    """The first of these statements that uses the names as it runs, and all after it."""
    wanted = set(names)
    starts = (place for place, item in enumerate(among) if _uses_at_once(item, wanted, script))
    return list(among[next(starts, len(among)) :])


def _extends(item: Statement, names: set[str]) -> bool:
    bases = item.node.bases if isinstance(item.node, ast.ClassDef) else []
    return any(getattr(part, "id", "") in names for base in bases for part in ast.walk(base))


def _uses_at_once(item: Statement, names: set[str], script: Sequence[Statement]) -> bool:
    through = needed(item.reads_at_once, (other for other in script if other.is_definition))
    return not names.isdisjoint(item.reads_at_once.union(*(other.reads for other in through)))
