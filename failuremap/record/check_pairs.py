"""Matching checks between stages, and saying how each one's outcome changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from failuremap.record.record import Observation

CheckKey = tuple[str, int]


class Change(StrEnum):
    """What became of a check, from `broken` to a later stage."""

    MENDED = "mended"
    BROKE = "broke"
    STILL_FAILS = "still fails"
    STILL_PASSES = "still passes"
    NEW = "new"


_BY_OUTCOMES = {
    (False, True): Change.MENDED,
    (True, False): Change.BROKE,
    (False, False): Change.STILL_FAILS,
    (True, True): Change.STILL_PASSES,
}


def keyed(observations: Sequence[Observation]) -> dict[CheckKey, Observation]:
    """The observations, each keyed by its label and by how many earlier checks had the same label."""
    seen, found = Counter[str](), {}
    for item in observations:
        label = str(item.check)
        found[label, seen[label]] = item
        seen[label] += 1
    return found


def paired(*stages: Sequence[Observation]) -> list[tuple[Observation | None, ...]]:
    """A row for each check that any stage makes, with None for each stage that does not make it."""
    columns = list(map(keyed, stages))
    keys = dict.fromkeys(key for column in columns for key in column)
    return [tuple(column.get(key) for column in columns) for key in keys]


def change(before: Observation | None, after: Observation) -> Change:
    return Change.NEW if before is None else _BY_OUTCOMES[before.passed is True, after.passed is True]


def changes(before: Sequence[Observation], after: Sequence[Observation]) -> tuple[Change, ...]:
    """A change for each check in `after`."""
    return tuple(change(old, new) for new, old in paired(after, before) if new)
