"""Making requests of the one confined process in which many mutants of a record's own code run.

The audit, the making of hidden tests and `fmap new` all work this way. `guest/requests.py` has the messages.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, TypeVar

from failuremap.errors import InputError, RefusedError, SandboxError
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exams import Exam
from failuremap.grading.grades import Grade, GradeStatus
from failuremap.grading.oracles import Oracles
from failuremap.grading.reference import Candidate, ReferenceKind, of_a_stage, of_an_oracle
from failuremap.grading.repair_grading import graded
from failuremap.grading.repair_runs import ran
from failuremap.guest.messages import MalformedMessageError, checked, plain
from failuremap.guest.requests import Envelope, ObstacleError, RecordCode, Report
from failuremap.pools.steps import Steps
from failuremap.record.record import Record, Rejected
from failuremap.sandbox.jobs import Ending, Execution, GuestProgram, Job
from failuremap.sandbox.options import MOST_TIMEOUTS, Runner, RunOptions
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statements import bound_by, statements

_MOST_DEATHS = 30
_A = TypeVar("_A", bound=tuple[Any, ...])
_ANSWERING = GuestProgram("answering:AnsweringRun", is_long_running=True, has_large_output=True)


def answer_to(
    request: tuple[Any, ...],
    kind: type[_A],
    record: RecordCode,
    work: str,
    options: RunOptions,
    seed: int = 0,
) -> Steps[_A]:
    """The answer, which is of this `kind`. `work` names the job in messages, and `seed` is the hash seed.

    Raises `ObstacleError` if the record is at fault, and `SandboxError` if the machine is.

    A program that cannot be interrupted kills the run. The next run prints the number of each program as it
    starts, which shows the culprit, and later runs skip that one.
    """
    fatal: tuple[int, ...] = ()
    for deaths in range(_MOST_DEATHS):
        envelope = Envelope(type(request).__name__, request, record, options.timeout, fatal, deaths > 0)
        job = Job(b"", Runner(options.runner), seed, _ANSWERING, MOST_TIMEOUTS, b"", plain(envelope))
        run = yield from ran(job)
        if run.ending is not Ending.SIGNALLED:
            break
        if envelope.announces:
            fatal += tuple(map(int, re.findall(rb"^([0-9]{1,9})$", run.stderr[-100:], re.MULTILINE)[-1:]))
    if run.ending is Ending.TIMEOUT:
        raise SandboxError(f"a part of {work} took over {MOST_TIMEOUTS} times --timeout; raise that")
    return _answer_in(run, kind, work)


def unreadable(work: str, cause: object) -> str:
    """The reason to give for an answer that the record's code has spoilt."""
    return f"the output of {work} cannot be read: {cause}"


def _answer_in(run: Execution, kind: type[_A], work: str) -> _A:
    try:
        data = json.loads(run.stdout)
    except (ValueError, RecursionError):
        raise ObstacleError(f"{work} could not go on: {run.cause or 'its run gave no result'}") from None
    try:
        report = checked(Report, data)
        if report.obstacle is not None:
            raise ObstacleError(report.obstacle)
        if report.crash is not None:
            raise ObstacleError(f"{work} could not go on: {report.crash}"[:300])
        return checked(kind, report.answer)
    except MalformedMessageError as error:
        raise ObstacleError(unreadable(work, error)) from None


@dataclass(frozen=True, slots=True)
class Subject:
    """A record with its oracle, ready to be audited or to have hidden tests made."""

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

    def answer(self, request: tuple[Any, ...], kind: type[_A], work: str, callbacks: str = "") -> Steps[_A]:
        """As `answer_to`. `callbacks` is code of the script's own that calls may use, beside the helpers."""
        jobs = self.exam.calibration.jobs
        record = RecordCode(
            target=jobs.spec.entry_point,
            script=jobs.spec.checks,
            variants=tuple((variant.n, variant.checks) for variant in self.exam.calibration.variants),
            helpers=jobs.spec.helpers + callbacks,
            given=jobs.spec.given,
            withheld=jobs.spec.withheld,
            callbacks=tuple(sorted(bound_by(statements(parsed(callbacks))))),
            failing=tuple(jobs.parts.stages[name].as_a_repair() for name in ("broken", "attempt")),
            oracle=self.oracle,
            seed=f"{self.seed} {self.record.id}",
            taken=jobs.spec.taken,
        )
        return answer_to(request, kind, record, work, jobs.options)
