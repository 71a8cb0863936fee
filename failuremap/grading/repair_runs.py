"""The ways to run a repair, which calibrating and grading share. A fault raises `SandboxError`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from failuremap.errors import SandboxError
from failuremap.grading.call_log import Logbook, logbook_of
from failuremap.grading.judgement import Variant, passes_inside
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.transcripts import Call, all_at_once
from failuremap.pools.steps import Steps
from failuremap.sandbox.jobs import Ending, Execution, Round, Work

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class RunApart:
    """A pair's run. `jobs` gives the repair every class that the script turned out to pass it."""

    run: Execution
    logbook: Logbook
    jobs: RepairJobs

    @property
    def met_a_limit(self) -> bool:
        return any(side and side.ending is not Ending.EXITED for side in (self.run, self.run.partner))


def ran(work: Work) -> Steps[Execution]:
    (execution,) = yield [work]
    if execution.fault:
        raise SandboxError(execution.fault)
    return execution


def with_doubt(steps: Steps[_Result]) -> Steps[tuple[_Result, str]]:
    """Run the steps. Also give a limit of the machine that one of their runs may have survived, or ""."""
    doubt = ""
    try:
        works = next(steps)
        while True:
            executions = yield works
            sides = (side for run in executions for side in (run, run.partner) if side)
            doubt = doubt or next((side.doubt for side in sides if side.doubt), "")
            works = steps.send(executions)
    except StopIteration as end:
        return end.value, doubt


def if_possible(steps: Steps[RunApart]) -> Steps[RunApart | None]:
    """Run the steps, and give None on a fault of the machine. This is for runs on which no grade depends."""
    try:
        return (yield from steps)
    except SandboxError:
        return None


def inside(
    jobs: RepairJobs, code: str, variants: Sequence[Variant]
) -> Steps[dict[int | None, Ending | None]]:
    """Run the repair inside the script, up to the first variant that fails.

    The result maps each `N` to None if it passed, or else to how its run ended. Variants share a process,
    but one counts as failed only after it has failed in a process of its own.
    """
    results: dict[int | None, Ending | None] = {}
    at_once = len(variants)
    while pending := variants[len(results) :][:at_once]:
        run = yield from ran(jobs.inside(code, [variant.n for variant in pending]))
        passes = passes_inside(run, pending)
        if passes == [False]:
            return results | {pending[0].n: run.ending}
        passed = [*passes, False].index(False)
        results |= dict.fromkeys(variant.n for variant in pending[:passed])
        at_once = at_once if passed else 1
    return results


def apart(
    jobs: RepairJobs, code: str, n: int | None, timeouts: float, rehearsal: Sequence[Call] = ()
) -> Steps[RunApart]:
    """Run the repair apart from the script, and again each time that it turns out to need a class."""
    while True:
        run = yield from ran(jobs.pair(code, n, timeouts, rehearsal))
        logbook = logbook_of(run)
        if not logbook.needed_class or not jobs.can_give(logbook.needed_class):
            return RunApart(run, logbook, jobs)
        jobs = jobs.also_giving([logbook.needed_class])


def agrees(jobs: RepairJobs, code: str, rounds: Sequence[Round], timeouts: float) -> Steps[bool]:
    """Whether the repair gives the stored answers.

    A fault counts as False, since a replay can only confirm.
    """
    (run,) = yield [jobs.replay(code, rounds, timeouts)]
    return run.exit_code == 0 and run.partner is not None and run.partner.ending is Ending.EXITED


def reordered(
    jobs: RepairJobs, code: str, n: int | None, order: Sequence[Call], timeouts: float
) -> Steps[RunApart | None]:
    """Send the calls in this order.

    Gives None if the answers are as before, or else the script's run on them.
    """
    if len(order) < 2 or (yield from agrees(jobs, code, all_at_once(order), timeouts)):
        return None
    return (yield from apart(jobs, code, n, 2 * timeouts, order))
