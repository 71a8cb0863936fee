"""Comparing recorded observations with those that a script printed, by type as well as value."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from failuremap.record.digests import as_written
from failuremap.record.json_values import MISSING, brief, literal, pointer, same
from failuremap.record.record import Observation

MOST_DIFFERENCES = 50
_EXACT_IN_A_DOUBLE = 2**53
_Pair = tuple[int | None, int | None]  # where a check stands among the recorded, and among the printed


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A check that differs. `field` is None where only one side has the check, or where it `is_moved`."""

    index: int
    check: str
    field: str | None
    recorded: Any
    printed: Any
    only_rounded: bool = False
    is_moved: bool = False

    @property
    def subject(self) -> str:
        part = {"check": " (its label)", "expected": " (expected value)", "passed": " (passed flag)"}
        which = " (its position)" if self.is_moved else part.get(self.field or "", "")
        return f"check {brief(self.check, 200)}{which}"

    def pointer(self, stage: str) -> str:
        place = pointer("verification", stage, "observations")
        if self.field:
            return place + pointer(self.index, self.field)
        return place if self.recorded is MISSING else place + pointer(self.index)


def differences(recorded: Sequence[Observation], printed: Iterable[Observation]) -> Iterator[Mismatch]:
    """One difference for each check that differs. A check that is added, lost or moved is one difference.

    It gives at most fifty real differences, and at most fifty that are only rounding.
    """
    compared = list(islice(printed, len(recorded) + MOST_DIFFERENCES))
    given = {False: 0, True: 0}
    for difference in _differences(recorded, compared):
        given[difference.only_rounded] += 1
        if given[difference.only_rounded] <= MOST_DIFFERENCES:
            yield difference
        if given[False] == MOST_DIFFERENCES:
            return


def _differences(recorded: Sequence[Observation], printed: Sequence[Observation]) -> Iterator[Mismatch]:
    pairs = _aligned(recorded, printed)
    moves = _moves(pairs, recorded, printed)
    arrivals = set(moves.values())
    for index, position in pairs:
        if index is None:
            if position is not None and position not in arrivals:
                yield Mismatch(
                    position, str(printed[position].check), None, MISSING, printed[position].actual
                )
            continue
        old = recorded[index]
        if index in moves:
            yield Mismatch(index, old.check, None, index + 1, moves[index] + 1, is_moved=True)
        elif position is None:
            yield Mismatch(index, old.check, None, old.actual, MISSING)
        elif not all(map(same, old, new := printed[position])):
            fields = [
                Mismatch(index, old.check, field, left, right, same_but_for_rounding(left, right))
                for field, left, right in zip(Observation._fields, old, new, strict=True)
                if not same(left, right)
            ]
            yield min(fields, key=lambda difference: difference.only_rounded)


def _aligned(recorded: Sequence[Observation], printed: Sequence[Observation]) -> list[_Pair]:
    """Pair the checks by position if their labels agree, and else as a diff pairs lines."""
    if len(recorded) == len(printed) and all(
        same(old.check, new.check) for old, new in zip(recorded, printed, strict=True)
    ):
        return [(index, index) for index in range(len(recorded))]
    from failuremap.syntax.sequence_diff import LineMatcher  # a record that verifies never needs it

    sides = recorded, printed
    labels = [[literal(item.check) for item in side] for side in sides]
    if any(len(set(side)) < len(side) for side in labels):  # only their values tell such checks apart
        labels = [[literal([item.check, item.expected]) for item in side] for side in sides]
    return [
        pair
        for _, old_start, old_end, new_start, new_end in LineMatcher(labels[0], labels[1]).get_opcodes()
        for pair in zip_longest(range(old_start, old_end), range(new_start, new_end))
    ]


def _moves(
    pairs: Sequence[_Pair], recorded: Sequence[Observation], printed: Sequence[Observation]
) -> dict[int, int]:
    """For each recorded check without a partner, the position of a printed one that is just like it."""
    spare = defaultdict(list)
    for index, position in reversed(pairs):
        if index is None and position is not None:
            spare[literal(list(printed[position]))].append(position)
    lost = (index for index, position in pairs if index is not None and position is None)
    return {index: found.pop() for index in lost if (found := spare.get(literal(list(recorded[index]))))}


def same_but_for_rounding(recorded: Any, printed: Any) -> bool:
    """Whether `recorded` equals `printed`, or is what a tool that holds numbers as doubles makes of it."""
    if type(recorded) is type(printed) is list:
        return len(recorded) == len(printed) and all(map(same_but_for_rounding, recorded, printed))
    if type(recorded) is type(printed) is dict:
        return recorded.keys() == printed.keys() and all(
            same_but_for_rounding(recorded[k], printed[k]) for k in printed
        )
    if same(recorded, printed):
        return True
    if type(printed) not in (int, float) or not _EXACT_IN_A_DOUBLE < abs(printed) <= sys.float_info.max:
        return False
    from decimal import Decimal

    double = float(printed)
    # Tools write a double exactly, with the fewest digits that read back, or with 17, padded with zeros.
    spellings = (double, as_written(double), int(Decimal(f"{double:.17g}")))
    return any(same(recorded, spelling) for spelling in spellings)
