"""A few hundred extra tests, chosen from many calls to be as unlike each other as they can."""

from __future__ import annotations

from itertools import chain, zip_longest

from .bench import PROGRAM_FILE
from .calls import Families, ProbeSupply
from .literals import UnwritableError
from .meter import metered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .bench import Bench

_NEW_CALLS, _THEIR_STEPS = 2_000, 4_000_000
_MOST_TESTS, _MOST_OF_THE_ORACLES = 600, 400
# One timeout covers all of a record's tests, so the reference must be quick on them.
_MOST_STEPS, _MOST_CHARACTERS = 3_000_000, 1_000_000
_LONGEST_TEST = 50_000


def choose(bench: Bench) -> dict[str, Any]:
    reference = metered(bench.orders["program"], PROGRAM_FILE)
    calls = ProbeSupply(bench, reference)
    prober = calls.prober
    if not prober.has_valid and not bench.orders["assumes_valid"]:
        return {"has_valid": False, "tests": []}
    new = list(calls.varied(_NEW_CALLS, _THEIR_STEPS))
    calls.random.shuffle(new)
    in_turn = filter(None, chain.from_iterable(zip_longest(*Families(new).groups)))
    again = bench.loaded(reference, prober.helpers)["solve"]
    tests: list[tuple[str, str, bool]] = []
    steps = characters = 0
    for probe in chain(calls.of_oracle[:_MOST_OF_THE_ORACLES], in_turn, calls.of_checks):
        try:
            expected = (
                type(probe.expected).__name__ if probe.raises else prober.writer.expression(probe.expected)
            )
        except UnwritableError:
            continue
        size = len(probe.call) + len(expected)
        fits = (
            size <= _LONGEST_TEST
            and characters + size <= _MOST_CHARACTERS
            and steps + probe.steps <= _MOST_STEPS
        )
        if fits and not prober.tells(probe, again):  # an answer that varies cannot be tested
            tests.append((probe.call, expected, probe.raises))
            steps, characters = steps + probe.steps, characters + size
        if len(tests) == _MOST_TESTS:
            break
    used = {probe.call for probe in calls.of_oracle}.intersection(call for call, *_ in tests)
    return {
        "has_valid": prober.has_valid,
        "tests": sorted(tests, key=lambda test: len(test[0])),
        "unused_inputs": max(0, min(len(calls.inputs), _MOST_OF_THE_ORACLES) - len(used)),
    }
