"""The one grader, under every command and the API. It makes steps, and its callers drive them.

Telling a fault of the machine from one that a repair provokes.

A repair that could not be graded is left out of a reward or a mean, and that is better for it than a 0. So a
repair that alone makes the machine fail must get the 0.

Which records of a corpus can grade repairs.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.calibration import Uncalibrated, calibrated
from failuremap.grading.grades import Failure, Grade, GradeStatus
from failuremap.grading.hidden.hidden_judgement import refuse_if_for_another
from failuremap.grading.hidden.making_tests import from_a_file, with_hidden_tests
from failuremap.grading.hidden.stored_tests import ExtraTests
from failuremap.grading.judgement import sentence
from failuremap.grading.oracles import Oracles
from failuremap.grading.repair_grading import Exam, Grading
from failuremap.grading.replies import last_code_in
from failuremap.pools.steps import Steps, at_once, streamed
from failuremap.record.findings import Code
from failuremap.record.record import Record, Rejected
from failuremap.syntax.statements import LARGEST_SOURCE
from failuremap.verifying.rows import Status
from failuremap.verifying.verifier import Verifier

# A record's id, what the model said in each of its messages, and the record's exam.
Reply = tuple[str, str | Sequence[str] | None, Exam | Uncalibrated]


class Engine:
    """Hidden tests are made only if there are `oracles`, which may be those of the records alone."""

    def __init__(
        self,
        verifier: Verifier,
        *,
        variants: bool = True,
        trust_repairs: bool = False,
        extra: Mapping[str, ExtraTests] | None = None,
        oracles: Oracles | None = None,
        seed: int = 0,
    ) -> None:
        self.environment = verifier.environment
        self.new_pool = verifier.new_pool
        self.extra = extra or {}
        self._verifier = verifier
        self._variants = variants
        self._trust = trust_repairs
        self._oracles = oracles
        self._seed = seed

    def refuse_foreign_tests(self, entries: Iterable[Record | Rejected]) -> None:
        for entry in entries:
            if isinstance(entry, Record) and entry.id in self.extra:
                refuse_if_for_another(self.extra[entry.id], entry)

    def calibrating(self, entry: Record | Rejected) -> Steps[Exam | Uncalibrated]:
        self.refuse_foreign_tests([entry])
        row = yield from self._verifier.procedure.row(entry)
        if isinstance(entry, Record) and row.status is Status.VERIFIED:
            try:
                exam, doubt = yield from repair_runs.with_doubt(self._exam_for(entry))
            except SandboxError as error:
                doubt = str(error)
            return Uncalibrated(GradeStatus.ERROR, doubt, met_a_fault=True) if doubt else exam
        chief = row.chief_finding
        status = GradeStatus.ERROR if row.status is Status.ERROR else GradeStatus.UNGRADABLE
        reason = f"the record does not verify: {chief.code}: {chief.message}"
        return Uncalibrated(status, reason, met_a_fault=chief.code is Code.SANDBOX)

    def _exam_for(self, record: Record) -> Steps[Exam | Uncalibrated]:
        options = self._verifier.sandbox.options
        calibration = yield from calibrated(record, options, variants=self._variants, trust=self._trust)
        if isinstance(calibration, Uncalibrated):
            return calibration
        exam = Exam(record.id, calibration, self._variants)
        if extra := self.extra.get(record.id):
            return (yield from from_a_file(extra, exam))
        return (
            (yield from with_hidden_tests(record, exam, self._oracles, self._seed)) if self._oracles else exam
        )

    def gradings(
        self, replies: Iterable[Reply], shares: list[int], *, thorough: bool = False, partial: bool = False
    ) -> Iterator[Steps[Grade]]:
        """Yield the steps that grade each distinct repair. Replies with the same code share them.

        For each reply, the position of its steps among those yielded is appended to `shares`.
        """
        positions: dict[bytes, int] = {}
        for task_id, reply, exam in replies:
            failed = self._before_any_run(task_id, [reply] if isinstance(reply, str) else reply or [], exam)
            key = hashlib.sha256(ascii((task_id, failed.code, failed.reason)).encode()).digest()
            is_new = key not in positions
            shares.append(positions.setdefault(key, len(positions)))
            if is_new and isinstance(exam, Exam) and failed.code is not None:
                yield Grading(failed.code, exam, thorough=thorough, partial=partial).grade()
            elif is_new:
                yield at_once(failed)

    def _before_any_run(self, task_id: str, messages: Sequence[str], exam: Exam | Uncalibrated) -> Grade:
        if isinstance(exam, Uncalibrated):
            failed = Grade(task_id, exam.status, False, False if self._variants else None, exam.reason)
            return replace(failed, passed_extra=False if task_id in self.extra else None)
        spec = exam.calibration.rig.spec
        if not any(map(str.strip, messages)):
            reason = "the reply is empty"
        elif sum(map(len, messages)) > LARGEST_SOURCE:
            reason = "the reply is larger than 1 MiB"
        elif (code := last_code_in(messages, spec)) is None:
            reason = f"the reply holds no function named {spec.entry_point}, and no body for one"
        else:
            return replace(exam.failed, code=exam.calibration.rig.parts.broken.in_its_dialect(code))
        return replace(exam.failed, failure=Failure.NO_CODE, reason=reason, feedback=sentence(reason))


_PROVOKES = "the repair causes a fault of the machine each time that it runs"


def met_a_fault(exam: Exam | Uncalibrated) -> bool:
    return isinstance(exam, Uncalibrated) and exam.met_a_fault


def retried(
    grades: Iterable[Grade],
    exams: Mapping[str, Exam | Uncalibrated],
    run_alone: Callable[[Steps[Grade]], Grade],
    **manner: bool,
) -> list[Grade]:
    """The grades, after each repair that met a fault has been tried again while nothing else runs.

    `manner` is passed on to `Grading`.
    """

    def final(grade: Grade) -> Grade:
        exam = exams[grade.task_id]
        if grade.status is GradeStatus.ERROR and grade.code and isinstance(exam, Exam):
            return run_alone(_again(Grading(grade.code, exam, **manner), exam))
        return grade

    return list(map(final, grades))


def _again(grading: Grading, exam: Exam) -> Steps[Grade]:
    """Grade a repair again. If it meets a fault and the record's own stages do not, it fails as a `crash`.

    The stages run both before and after, so that an outage which begins or ends now blames no repair.
    """
    ran_before = yield from _stages_run(exam)
    grade = yield from grading.grade()
    if grade.status is GradeStatus.ERROR and ran_before and (yield from _stages_run(exam)):
        reason = f"{_PROVOKES}, while the record's own stages do not: {grade.reason}"
        return replace(
            exam.failed, code=grade.code, failure=Failure.CRASH, reason=reason, feedback=sentence(_PROVOKES)
        )
    return grade


def _stages_run(exam: Exam) -> Steps[bool]:
    """Whether each stage can be graded right now with no fault.

    A random comment keeps it out of any cache.
    """
    for stage in exam.calibration.rig.parts.stages.values():
        grade = yield from Grading(f"{stage.as_a_repair()}\n# {os.urandom(8).hex()}\n", exam).grade()
        if grade.status is GradeStatus.ERROR:
            return False
    return True


Assessed = tuple[Record | Rejected, Uncalibrated | None]


def assessed(entries: Iterable[Record | Rejected], engine: Engine) -> Generator[Assessed, None, None]:
    """Each entry in order, with the reason why it cannot be used for grading, or None if it can."""

    def assessing(entry: Record | Rejected) -> Steps[Assessed]:
        calibration = yield from engine.calibrating(entry)
        return entry, calibration if isinstance(calibration, Uncalibrated) else None

    with closing(engine.new_pool()) as pool:
        yield from streamed(pool, map(assessing, entries))
