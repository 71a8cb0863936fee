"""Keeps only the checks that `fixed` passes, and that come out alike in every run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from failuremap.grading.judgement import observed
from failuremap.grading.repair_runs import ran
from failuremap.mining.skips import Reason, SkippedError
from failuremap.pools.steps import Steps, together
from failuremap.projects.mends import Mend
from failuremap.projects.project_script import TESTS, Check, ProjectScript
from failuremap.record.record import Observation
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import Runner


def steady(
    broken: ProjectScript, fixed: tuple[Mend, ...], runner: Runner
) -> Steps[tuple[list[Check], list[str]]]:
    """The checks that stay, and what `broken` does in each that it fails. The first is the example's."""
    checks = list(broken.checks[TESTS])
    scripts = [broken, replace(broken, mends=fixed)]
    before, after = yield from runs_of(scripts, runner, (1, 2))
    kept = sifted(checks, [before], after)
    faults = {item.check: "" if item.passed else str(item.actual) for item in before[0]}
    if not (kept and kept[0].label == checks[0].label and faults[kept[0].label]):
        raise SkippedError(
            Reason.UNSTABLE, f"{checks[0].label} is not the same in the record as in the project"
        )
    return kept, [
        faults[check.label] and ("fails" if check.is_quiet else faults[check.label]) for check in kept
    ]


_Runs = Sequence[Sequence[Observation]]


def runs_of(scripts: Sequence[ProjectScript], runner: Runner, seeds: Sequence[int]) -> Steps[list[_Runs]]:
    """For each script, what it observes under each hash seed."""
    sources = [script.source().encode() for script in scripts]
    runs = yield from together(ran(Job(source, runner, seed)) for source in sources for seed in seeds)
    seen = [observed(run.stdout) for run in runs]
    for run, own in zip(runs, seen, strict=True):
        if len(own) != len(scripts[0].checks[TESTS]):
            raise SkippedError(Reason.UNSTABLE, f"its script gives no result: {run.cause or 'it ends early'}")
    return [seen[start : start + len(seeds)] for start in range(0, len(seen), len(seeds))]


def sifted(checks: Sequence[Check], failing_stages: Sequence[_Runs], fixed: _Runs) -> list[Check]:
    """A check whose verdict varies is dropped. One whose failure is worded in varying ways becomes quiet."""
    kept = []
    for index, check in enumerate(checks):
        stages = [[run[index] for run in runs] for runs in failing_stages]
        if all(run[index].passed for run in fixed) and all(
            len({item.passed for item in own}) == 1 for own in stages
        ):
            is_quiet = check.is_quiet or any(item.actual != own[0].actual for own in stages for item in own)
            kept.append(check._replace(is_quiet=is_quiet))
    return kept
