"""Making a record's exam: verify the record, calibrate it, and add its hidden tests."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import replace

from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.calibration import Uncalibrated, calibrated
from failuremap.grading.exams import Exam
from failuremap.grading.grades import GradeStatus
from failuremap.grading.hidden.making_tests import from_a_file, with_hidden_tests
from failuremap.grading.hidden.stored_tests import ExtraTests, refuse_if_for_another
from failuremap.grading.oracles import Oracles
from failuremap.pools.steps import Steps, streamed
from failuremap.projects.without_variations import without_variations
from failuremap.record.findings import Code
from failuremap.record.record import Record, Rejected
from failuremap.verifying.rows import Status
from failuremap.verifying.verifier import Verifier

Assessed = tuple[Record | Rejected, Uncalibrated | None]


class ExamMaker:
    """Holds the options that decide an exam.

    Hidden tests are made only if there are `oracles`, which may be those of the records alone.
    """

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

    def exam_for(self, entry: Record | Rejected) -> Steps[Exam | Uncalibrated]:
        self.refuse_foreign_tests([entry])
        exam = yield from self._if_verified(entry, self._made)
        if isinstance(exam, Uncalibrated):
            return replace(exam, on_variants=self._variants, has_extra=entry.id in self.extra)
        return exam

    def practice_for(self, entry: Record | Rejected) -> Steps[Exam | Uncalibrated]:
        """An exam of the recorded checks alone. No other variant or hidden test is made, run or in reach."""
        return self._if_verified(entry, self._made_for_practice)

    def _if_verified(
        self, entry: Record | Rejected, made: Callable[[Record], Steps[Exam | Uncalibrated]]
    ) -> Steps[Exam | Uncalibrated]:
        row = yield from self._verifier.procedure.row(entry)
        if isinstance(entry, Record) and row.status is Status.VERIFIED:
            try:
                exam, doubt = yield from repair_runs.with_doubt(made(entry))
            except SandboxError as error:
                doubt = str(error)
            return Uncalibrated(GradeStatus.ERROR, doubt, met_a_fault=True) if doubt else exam
        chief = row.chief_finding
        status = GradeStatus.ERROR if row.status is Status.ERROR else GradeStatus.UNGRADABLE
        reason = f"the record does not verify: {chief.code}: {chief.message}"
        return Uncalibrated(status, reason, met_a_fault=chief.code is Code.SANDBOX)

    def _made(self, record: Record) -> Steps[Exam | Uncalibrated]:
        options = self._verifier.sandbox.options
        calibration = yield from calibrated(record, options, variants=self._variants, trust=self._trust)
        if isinstance(calibration, Uncalibrated):
            return calibration
        exam = Exam(record.id, calibration, self._variants)
        if extra := self.extra.get(record.id):
            return (yield from from_a_file(extra, exam))
        if self._oracles:
            return (yield from with_hidden_tests(record, exam, self._oracles, self._seed))
        return exam

    def _made_for_practice(self, record: Record) -> Steps[Exam | Uncalibrated]:
        options = self._verifier.sandbox.options
        calibration = yield from calibrated(without_variations(record), options, variants=False, trust=False)
        if isinstance(calibration, Uncalibrated):
            return calibration
        return Exam(record.id, replace(calibration, apart_only=True), on_variants=False)


def met_a_fault(exam: Exam | Uncalibrated) -> bool:
    return isinstance(exam, Uncalibrated) and exam.met_a_fault


def assessed(entries: Iterable[Record | Rejected], exam_maker: ExamMaker) -> Generator[Assessed, None, None]:
    """Each entry in order, with the reason why it cannot be used for grading, or None if it can."""

    def assessing(entry: Record | Rejected) -> Steps[Assessed]:
        exam = yield from exam_maker.exam_for(entry)
        return entry, exam if isinstance(exam, Uncalibrated) else None

    with closing(exam_maker.new_pool()) as pool:
        yield from streamed(pool, map(assessing, entries))
