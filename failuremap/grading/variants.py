"""Finding which variants a record has, and what its own stages observe on each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from failuremap.grading.grades import FaultyVariant
from failuremap.grading.judgement import all_pass, end_alike, observed
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.repair_runs import ran
from failuremap.pools.steps import Steps, together
from failuremap.record.json_values import brief
from failuremap.record.record import Observation, Record
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.verifying.reproduction import DOES_NOT_FINISH, last_words

_NUMBERS = range(1, 6)
# A repair whose answers allow almost any use. It exits in the end, so no script can wait on it for ever.
_SOON_GIVES_UP = """
import itertools, os, unittest.mock
calls, answer = itertools.count(), unittest.mock.MagicMock(**{{"__bool__.return_value": False}})
def {}(*arguments, **keywords):
    return answer if next(calls) < 1000 else os._exit(0)
"""


class UngradableError(Exception):
    """The record's own stages show that its repairs cannot be graded."""


@dataclass(frozen=True, slots=True)
class Survey:
    """One variant, and what `fixed` or else the failing stages observe on it in plain Python."""

    n: int | None
    checks: int
    observed: Mapping[str, tuple[Observation, ...]]


def surveyed(
    record: Record, jobs: RepairJobs, *, variants: bool
) -> Steps[tuple[list[Survey], list[FaultyVariant]]]:
    """Survey each variant, the recorded one first. Also returns the variants that `fixed` does not pass."""
    recordings = {stage.name: stage.recording.observations for stage in record.stages}
    names = ["fixed"] if "fixed" in recordings else ["broken", "attempt"]
    names = [name for name in names if not _hangs(recordings[name])] or names
    own = jobs.parts.broken.n
    least = max(1, min(map(len, recordings.values())))
    others = [n for n in _NUMBERS if n != own] if variants and own is not None else []
    found = yield from together(_surveyed(jobs, n) for n in others)
    surveys = [Survey(own, least, {name: recordings[name] for name in names})]
    return surveys + [survey for survey, _ in found if survey], [fault for _, fault in found if fault]


def _surveyed(jobs: RepairJobs, n: int) -> Steps[tuple[Survey | None, FaultyVariant | None]]:
    """Survey the variant `n`, and say if it is faulty.

    Only an exit or a crash rules it out, never a limit.
    """
    fault = None
    if fixed := jobs.parts.stages.get("fixed"):
        run = yield from ran(jobs.plain(fixed.variant(n)))
        observations = observed(run.stdout)
        if run.exit_code == 0 and all_pass(observations, 1):
            return Survey(n, len(observations), {"fixed": observations}), None
        if run.ending in (Ending.EXITED, Ending.SIGNALLED):
            has_fixtures = bool(observations) or (yield from _has_fixtures(jobs, "fixed", n, run))
            return None, FaultyVariant(
                n, _how_fixed_fails(run, observations), False
            ) if has_fixtures else None
        fault = FaultyVariant(n, f"fixed does not finish: {run.cause}", True)
    for name in ("broken", "attempt"):
        run = yield from ran(jobs.plain(jobs.parts.stages[name].variant(n)))
        if observations := observed(run.stdout):
            return Survey(n, len(observations), {} if _hangs(observations) else {name: observations}), fault
        if run.ending is not Ending.TIMEOUT:
            return (Survey(n, 1, {}) if (yield from _has_fixtures(jobs, name, n, run)) else None), fault
    target = jobs.spec.entry_point
    if (yield from ran(jobs.inside(jobs.spec.as_every_target(_SOON_GIVES_UP), [n]))).ending is Ending.TIMEOUT:
        raise UngradableError(f"with N = {n}, the script does not finish whatever {target} does: {run.cause}")
    return Survey(n, 1, {}), fault


def _hangs(observations: tuple[Observation, ...]) -> bool:
    """Whether a check ran out of steps.

    Such a stage would only time out as a repair, which has no step limit.
    """
    return any(item.actual == DOES_NOT_FINISH and item.passed is not True for item in observations)


def _has_fixtures(jobs: RepairJobs, stage: str, n: int, run: Execution) -> Steps[bool]:
    """Whether the script has fixtures for `n`, given a `run` of it that printed no result.

    A script that lacks the variant ends in the same way whatever the repair does.
    """
    return not end_alike(run, (yield from ran(jobs.plain(jobs.parts.stages[stage].with_a_wildcard(n)))))


def _how_fixed_fails(run: Execution, observations: tuple[Observation, ...]) -> str:
    if failing := [item for item in observations if item.passed is not True]:
        return f"fixed fails the check {brief(failing[0].check)}"
    return f"fixed does not pass: {run.cause or last_words(run)[:200] or f'it exits {run.exit_code}'}"
