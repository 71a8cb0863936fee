"""Records a mined commit's scripts, and holds the record to all that `fmap mine` promises of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from failuremap.authoring.drafts import recorded, sealed
from failuremap.authoring.recording import as_read
from failuremap.errors import SandboxError
from failuremap.grading.exam_making import ExamMaker
from failuremap.grading.exams import Exam
from failuremap.grading.grades import GradeStatus
from failuremap.grading.judgement import observed
from failuremap.grading.repair_grading import graded
from failuremap.grading.repair_runs import ran
from failuremap.mining.skips import Reason, SkippedError
from failuremap.mining.steadiness import runs_of, sifted
from failuremap.pools.steps import Steps, together
from failuremap.projects.project_script import TESTS, ProjectScript, repair_of
from failuremap.sandbox.jobs import Execution, Job
from failuremap.sandbox.options import Runner
from failuremap.verifying.verifier import Verifier

_OTHER_SEEDS = range(1, 5)  # those of the gate, beside the recording's
_MOST_ROUNDS = 3


def proved_record(
    fields: Mapping[str, Any], scripts: Mapping[str, ProjectScript], verifier: Verifier
) -> Steps[dict[str, Any]]:
    """The sealed record. It verifies strictly, and it grades `fixed` as solved and `broken` as not."""
    scripts, runs = yield from _recorded_steadily(scripts, verifier)
    sources = {stage: {"source": script.source()} for stage, script in scripts.items()}
    record = sealed(recorded({**fields, "implementations": sources}, runs, verifier.environment.python))
    exam = yield from ExamMaker(verifier).exam_for(as_read(record))
    if not isinstance(exam, Exam):
        raise (
            SandboxError(exam.reason) if exam.met_a_fault else SkippedError(Reason.DOES_NOT_HOLD, exam.reason)
        )
    fixed, broken = yield from together(
        graded(repair_of(scripts[stage].mends), exam) for stage in ("fixed", "broken")
    )
    for grade in (fixed, broken):
        if grade.status is GradeStatus.ERROR:
            raise SandboxError(grade.reason)
    if exam.calibration.faulty or not fixed.solved:
        reason = exam.calibration.faulty[0].reason if exam.calibration.faulty else fixed.reason
        raise SkippedError(Reason.DOES_NOT_HOLD, f"the real fix is not solved: {reason}")
    if broken.solved:
        raise SkippedError(Reason.DOES_NOT_HOLD, "broken is solved")
    return record


def _recorded_steadily(
    scripts: Mapping[str, ProjectScript], verifier: Verifier
) -> Steps[tuple[Mapping[str, ProjectScript], dict[str, Execution]]]:
    """Run each stage under each of the gate's hash seeds, and sift the checks until all the runs agree."""
    runner = Runner(verifier.environment.runner)
    for _ in range(_MOST_ROUNDS):
        jobs = (Job(script.source().encode(), verifier.reference_runner) for script in scripts.values())
        recordings = dict(zip(scripts, (yield from together(map(ran, jobs))), strict=True))
        others = yield from runs_of(list(scripts.values()), runner, _OTHER_SEEDS)
        runs = {
            stage: [observed(recordings[stage].stdout), *own]
            for stage, own in zip(scripts, others, strict=True)
        }
        checks = list(scripts["broken"].checks[TESTS])
        if any(len(own[0]) != len(checks) for own in runs.values()):
            break
        kept = sifted(checks, [runs["broken"], runs["attempt"]], runs["fixed"])
        if kept == checks:
            return scripts, recordings
        if not kept or kept[0].label != checks[0].label:  # the prompt's example
            break
        scripts = {
            stage: replace(script, checks={**script.checks, TESTS: kept}) for stage, script in scripts.items()
        }
    raise SkippedError(Reason.UNSTABLE, "its checks come out differently from run to run")
