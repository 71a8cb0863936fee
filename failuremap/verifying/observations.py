"""Comparing recorded observations with those that a script printed, by type as well as value."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from failuremap.record.digests import as_written
from failuremap.record.json_values import MISSING, brief, pointer, same
from failuremap.record.record import Observation

_MOST_DIFFERENCES = 50
_EXACT_IN_A_DOUBLE = 2**53


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A check that differs. `field` is None where only one side has the check at all."""

    index: int
    check: str
    field: str | None
    recorded: Any
    printed: Any
    only_rounded: bool = False

    @property
    def subject(self) -> str:
        part = {"check": " (its label)", "expected": " (expected value)", "passed": " (passed flag)"}
        return f"check {brief(self.check, 200)}{part.get(self.field or '', '')}"

    def pointer(self, stage: str) -> str:
        place = pointer("verification", stage, "observations")
        if self.field:
            return place + pointer(self.index, self.field)
        return place if self.recorded is MISSING else place + pointer(self.index)


def differences(recorded: Sequence[Observation], printed: Iterable[Observation]) -> Iterator[Mismatch]:
    """One difference for each check that differs, matched by position.

    It gives at most fifty real differences, and at most fifty that are only rounding.
    """
    compared = list(islice(printed, len(recorded) + _MOST_DIFFERENCES))
    given = {False: 0, True: 0}
    for difference in _differences(recorded, compared):
        given[difference.only_rounded] += 1
        if given[difference.only_rounded] <= _MOST_DIFFERENCES:
            yield difference
        if given[False] == _MOST_DIFFERENCES:
            return


def _differences(recorded: Sequence[Observation], printed: Sequence[Observation]) -> Iterator[Mismatch]:
    for index, (old, new) in enumerate(zip_longest(recorded, printed)):
        if old is None:
            yield Mismatch(index, str(new.check), None, MISSING, new.actual)
        elif new is None:
            yield Mismatch(index, old.check, None, old.actual, MISSING)
        elif not all(map(same, old, new)):
            fields = [
                Mismatch(index, old.check, field, left, right, same_but_for_rounding(left, right))
                for field, left, right in zip(Observation._fields, old, new, strict=True)
                if not same(left, right)
            ]
            yield min(fields, key=lambda difference: difference.only_rounded)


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
