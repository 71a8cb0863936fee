"""Finding the result object in what a script printed."""

from __future__ import annotations

import json
import marshal
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from failuremap.record.json_values import MISSING, too_deep
from failuremap.record.record import Observation

_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder()
_FIELD_NAMES = frozenset(Observation._fields)
_FIELDS = itemgetter(*Observation._fields)
_NO_SHARING = 2  # the last version of marshal whose bytes do not depend on which objects are shared
# Crafted output can make the search read the same text again and again. It gives up after this many passes.
_MOST_PASSES = 16
_COST_OF_A_FALSE_START = 100
_COST_OF_OVERFLOW = 100_000


@dataclass(frozen=True, slots=True)
class Result:
    """A script's result, exactly as printed: any field may have the wrong type, or be `MISSING`."""

    items: list[Any]
    passed: Any

    def observations(self) -> Iterator[Observation]:
        """The observations, made lazily, because a hostile script can print millions."""
        return map(_observation, self.items)

    def plainly_holds(self, observations: Sequence[Observation]) -> bool:
        """A fast test that the result has exactly these observations. False means that they may differ.

        Values that marshal to the same bytes have the same types, which `==` would not show.
        """
        if len(observations) != len(self.items):
            return False
        if not all(isinstance(item, dict) and item.keys() >= _FIELD_NAMES for item in self.items):
            return False
        printed, recorded = list(map(_FIELDS, self.items)), list(map(tuple, observations))
        return marshal.dumps(printed, _NO_SHARING) == marshal.dumps(recorded, _NO_SHARING)


class _Uncounted(str):
    """Text for which `JSONDecodeError` skips counting lines, which would make many errors quadratic."""

    def count(self, *_: Any) -> int:
        return 0

    rfind = count


def find_result(stdout: str) -> Result | None:
    """The last object with `observations` and `passed`, whatever is printed around it."""
    text, position, last = _Uncounted(stdout), 0, None
    budget = _MOST_PASSES * (len(text) + _COST_OF_OVERFLOW)
    while start := _OBJECT_START.search(text, position):
        position = start.end() - 1
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            budget -= error.pos - start.start() + _COST_OF_A_FALSE_START
        except (RecursionError, ValueError):
            budget -= len(text) + _COST_OF_OVERFLOW
        else:
            if isinstance(value.get("observations"), list) and "passed" in value:
                last = value
        if budget < 0:
            return None
    if last is None or too_deep(last):
        return None
    return Result(last["observations"], last["passed"])


def _observation(item: Any) -> Observation:
    get = (item if isinstance(item, dict) else {}).get
    return Observation(
        get("check", MISSING), get("actual", MISSING), get("expected", MISSING), get("passed", MISSING)
    )
