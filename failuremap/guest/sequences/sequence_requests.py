"""The requests `Prove` and `Choose`, answered with sequences of uses."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import islice

from ..hidden_test_types import GIVES, ExtraTest, Leniency
from ..hidden_tests.allowances import ROUNDING_ERROR
from ..holes.proving import closing_check, simpler_values
from ..literals import UnwritableError
from ..mutation.bench import PROGRAM_FILE, compiled
from ..mutation.mutants import tidied
from ..mutation.step_meter import metered
from ..requests import Chosen, Difference, Hole, Proved
from .sequence_supply import Sample, SequenceSupply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from ..mutation.bench import Bench
    from ..requests import Choose, Prove
    from .uses import Use

_TO_PROVE, _MOST_TESTS, _NEAR_THE_BUG, _MOST_SHRINKS = 600, 160, 30, 300
_LENIENCY = Leniency(any_sequence=((GIVES,),), relative=ROUNDING_ERROR)


def prove_by_sequences(bench: Bench, request: Prove) -> Proved:
    """Survivors that one sequence exposes count as one hole."""
    supply = SequenceSupply(bench, request.reference)
    samples = supply.given + supply.varied(_TO_PROVE if request.survivors else 0, supply.given)
    samples.sort(key=lambda sample: len(sample.call))
    stages = list(_failing_stages(bench, supply).values())
    holes: dict[Sample, Hole] = {}
    unproven = []
    for position, source in enumerate(request.survivors):
        program = metered(source, PROGRAM_FILE)
        scope = supply.scope_of(program)
        if any(supply.tells(sample, scope) for sample in holes):
            continue
        for lead in islice((sample for sample in samples if supply.tells(sample, scope)), 3):
            sample = _shrunk(supply, lead, scope)
            # In programs that are loaded afresh, since an earlier sequence may have left something behind.
            is_steady = not supply.tells(sample, supply.scope_of(supply.reference))
            if is_steady and supply.tells(sample, fresh := supply.scope_of(program)):
                got = supply.outcome(sample, fresh) or ""
                outcomes = (supply.outcome(sample, stage) or "raises" for stage in stages)
                check = closing_check(
                    bench.record.script,
                    sample.call,
                    sample.call,
                    sample.error or sample.expected,
                    None if sample.error else eval(sample.expected, supply.scope),
                    raises=bool(sample.error),
                    a_stage_raises=any(outcome.startswith("raises") for outcome in outcomes),
                )
                holes[sample] = Hole(
                    source, tidied(source), Difference(sample.call, sample.expected, got), check
                )
                break
        else:
            unproven.append(position)
    return Proved(tuple(holes.values()), tuple(unproven), (), supply.has_valid)


def _shrunk(supply: SequenceSupply, sample: Sample, scope: dict[str, Any]) -> Sample:
    tries = iter(range(_MOST_SHRINKS))
    with suppress(UnwritableError):
        while True:
            simpler = (
                supply.sample(uses) for _, uses in zip(tries, supply.simpler(sample.uses, simpler_values))
            )
            if not (better := next((item for item in simpler if item and supply.tells(item, scope)), None)):
                break
            sample = better
    return sample


def choose_sequences(bench: Bench, request: Choose) -> Chosen:
    """Each test must pass only if `valid` accepts it, and the checks allow no other answer of its kind."""
    supply = SequenceSupply(bench, request.reference)
    is_exact = supply.has_valid or request.assumes_valid
    if request.needs_valid and not is_exact:
        return Chosen(False, Leniency(), (), 0)
    stages = _failing_stages(bench, supply)
    known = {sample.expected for sample in supply.given}
    found = [*_near_the_bugs(supply, stages, known), *supply.varied(_MOST_TESTS, supply.given)]
    again = supply.scope_of(supply.reference)
    found = [sample for sample in supply.random.sample(found, len(found)) if not supply.tells(sample, again)]
    strict = {
        title for title in {sample.uses[-1].title for sample in found} if is_exact and supply.is_strict(title)
    }

    def passed_by(sample: Sample) -> Iterator[str]:
        """A special case of a failing stage may also give a check's answer to a sequence that is like it."""
        for name, scope in stages.items():
            if is_right := not supply.tells(sample, scope):
                yield name
            if is_right or sample.expected in known:
                yield f"{name}, with the checks' answers"
        if not _is_interrupted(sample.uses):
            yield "keeping the latest argument"

    tests = (
        ExtraTest(sample.call, sample.error or sample.expected, bool(sample.error), "", (*passed_by(sample),))
        for sample in found
        if not strict or sample.uses[-1].title in strict
    )
    return Chosen(bool(strict), _LENIENCY, tuple(tests), 0)


def _is_interrupted(uses: Sequence[Use]) -> bool:
    """Whether it is a round trip through functions, in the middle of which one gets another argument."""
    if len(uses) < 3 or any("." in use.title for use in uses):
        return False
    return uses[0].number in uses[-1].operands and uses[-2].operands != uses[0].operands


def _failing_stages(bench: Bench, supply: SequenceSupply) -> dict[str, dict[str, Any]]:
    scopes = {}
    for name, program in zip(("broken", "attempt"), map(compiled, bench.record.failing)):
        with suppress(Exception):
            scopes[name] = supply.scope_of(program or compile("", "", "exec"))
    return scopes


def _near_the_bugs(
    supply: SequenceSupply, stages: dict[str, dict[str, Any]], known: set[str]
) -> Iterator[Sample]:
    """Sequences that a failing stage gets wrong. A table that falls back on it passes all others."""
    for scope in stages.values():
        shows_the_bug = partial(supply.tells, scope=scope)
        parents = list(filter(shows_the_bug, supply.given))
        parents += (near := supply.varied(_NEAR_THE_BUG // 2, parents, shows_the_bug))
        yield from near
        yield from supply.varied(
            _NEAR_THE_BUG,
            parents,
            lambda sample: sample.expected not in known and shows_the_bug(sample),  # noqa: B023
        )
