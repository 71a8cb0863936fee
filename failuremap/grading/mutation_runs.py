"""Sending orders to the lab, where many programs share one confined process.

A record with its oracle, ready for the lab: to be audited, or to have hidden tests made.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from failuremap.errors import InputError, RefusedError, SandboxError
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exams import Exam
from failuremap.grading.grades import Grade, GradeStatus
from failuremap.grading.oracles import Oracles
from failuremap.grading.reference import Candidate, ReferenceKind, of_a_stage, of_an_oracle
from failuremap.grading.repair_grading import graded
from failuremap.grading.repair_runs import ran
from failuremap.grading.script_parts import HOOKS
from failuremap.pools.steps import Steps
from failuremap.record.record import Record, Rejected
from failuremap.sandbox.jobs import Ending, GuestProgram, Job
from failuremap.sandbox.options import MOST_TIMEOUTS, Runner, RunOptions

_MOST_DEATHS = 30
_LAB = GuestProgram("requests:LabRun", is_long_running=True, has_large_output=True)


def in_the_lab(
    work: str, orders: dict[str, Any], options: RunOptions, seed: int = 0
) -> Steps[dict[str, Any]]:
    """Run the lab, and return its findings or an `obstacle`. `work` names the job in messages.

    A program that cannot be interrupted kills the run. The next run prints the number of each program as it
    starts, which shows the culprit, and later runs skip that one.
    """
    fatal: list[int] = []
    for attempt in range(_MOST_DEATHS):
        told = orders | {
            "work": work,
            "timeout": options.timeout,
            "fatal": tuple(fatal),
            "announces": attempt > 0,
        }
        run = yield from ran(Job(b"", Runner(options.runner), seed, _LAB, MOST_TIMEOUTS, b"", told))
        if run.ending is not Ending.SIGNALLED:
            break
        fatal += map(
            int, re.findall(rb"^([0-9]{1,9})$", run.stderr[-100:], re.MULTILINE)[-1:] if attempt else ()
        )
    if run.ending is Ending.TIMEOUT:
        raise SandboxError(f"a part of {work} took over {MOST_TIMEOUTS} times --timeout; raise that")
    try:
        return dict(json.loads(run.stdout))
    except (ValueError, TypeError, RecursionError):
        return {"obstacle": f"{work} could not go on: {run.cause or 'its run gave no result'}"}


# The errors that reading the lab's output can raise. The record's own code runs there, and can corrupt it.
SPOILT = (LookupError, TypeError, ValueError, SyntaxError, AttributeError)


class ObstacleError(Exception):
    """The record, or its oracle, keeps the lab from its work. A fault of the machine is a `SandboxError`."""


@dataclass(frozen=True, slots=True)
class Subject:
    record: Record
    exam: Exam
    oracle: str
    seed: int

    @classmethod
    def of(cls, entry: Record | Rejected, exam: Exam | Uncalibrated, oracles: Oracles, seed: int) -> Subject:
        if isinstance(exam, Uncalibrated):
            if exam.status is GradeStatus.ERROR:
                raise SandboxError(exam.reason)
            raise ObstacleError(f"it is ungradable: {exam.reason}")
        assert isinstance(entry, Record)
        try:
            return cls(entry, exam, (oracles.of(entry) or "").removeprefix("\ufeff"), seed)
        except (InputError, RefusedError) as error:
            raise ObstacleError(str(error)) from None

    def reference(self) -> Steps[tuple[ReferenceKind, Candidate] | None]:
        """The reference: `fixed`, or else the oracle's `solve`, which must pass. None if there is neither."""
        try:
            from_oracle = of_an_oracle(self.oracle, self.exam.calibration.jobs.spec)
        except SyntaxError as error:
            raise ObstacleError(f"the oracle cannot be parsed: {error.msg}, at line {error.lineno}") from None
        if self.record.stage("fixed"):
            return ReferenceKind.FIXED, self.stage("fixed")
        if from_oracle is None:
            return None
        if (grade := (yield from self.graded(from_oracle.whole(from_oracle.own)))).failure:
            raise ObstacleError(f"the oracle's solve does not pass: {grade.reason}")
        return ReferenceKind.ORACLE, from_oracle

    def stage(self, name: str) -> Candidate:
        jobs, source = self.exam.calibration.jobs, self.record.get("implementations", name, "source")
        return of_a_stage(jobs.parts, name, jobs.spec.helpers, source)

    def graded(self, code: str) -> Steps[Grade]:
        """Grade this code on the checks, and on the tests of `--extra`."""
        code = self.exam.calibration.jobs.parts.broken.in_its_dialect(code)
        grade = yield from graded(code, self.exam)
        if grade.status is GradeStatus.ERROR:
            raise SandboxError(grade.reason)
        return grade

    def in_the_lab(self, work: str, purpose: str, **orders: Any) -> Steps[dict[str, Any]]:
        calibration, extra = self.exam.calibration, self.exam.hidden and self.exam.hidden.extra
        jobs = calibration.jobs
        usual = {
            "script": jobs.spec.checks,
            "helpers": jobs.spec.helpers,
            "target": jobs.spec.entry_point,
            "given": jobs.spec.given,
            "withheld": jobs.spec.withheld,
            "callbacks": (),
            "hooks": HOOKS,
            "variants": tuple((variant.n, variant.checks) for variant in calibration.variants),
            "failing": tuple(jobs.parts.stages[name].as_a_repair() for name in ("broken", "attempt")),
            "oracle": self.oracle,
            "extra": extra and (extra.observe, tuple(extra.leniency), tuple(map(tuple, extra.tests))),
            "seed": f"{self.seed} {self.record.id}",
            "purpose": purpose,
        }
        findings = yield from in_the_lab(work, usual | orders, jobs.options)
        if "obstacle" in findings:
            raise ObstacleError(str(findings["obstacle"]))
        return findings
