"""Making a record's exam: verify the record, calibrate it, and add its hidden tests."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace

from failuremap.corpus.loader import size_of
from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.calibration import Uncalibrated, calibrated
from failuremap.grading.exams import Exam, PackedExam
from failuremap.grading.grades import GradeStatus
from failuremap.grading.hidden.making_tests import from_a_file, with_hidden_tests
from failuremap.grading.hidden.stored_tests import ExtraTests, refuse_if_for_another
from failuremap.grading.oracles import Oracles
from failuremap.pools.delegation import Packed, Plan, Task, as_finished, result_of
from failuremap.pools.steps import Steps, by_position
from failuremap.projects.without_variations import without_variations
from failuremap.record.findings import Code
from failuremap.record.record import Record, Rejected
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.procedure import Procedure
from failuremap.verifying.rows import Status
from failuremap.verifying.verifier import Verifier

WORTH_OF_AN_EXAM = 12  # in small tasks, by what it costs to judge its runs
Assessed = tuple[Record | Rejected, Uncalibrated | None]


@dataclass(frozen=True, slots=True)
class ExamRules:
    """The options that decide an exam.

    Hidden tests are made only if there are `oracles`, which may be those of the records alone.
    """

    procedure: Procedure
    options: RunOptions
    variants: bool
    trust: bool
    extra: Mapping[str, ExtraTests]
    oracles: Oracles | None
    seed: int
    for_credit: bool = False  # whether a partial reward may be worked out from the hidden tests

    def only_for(self, name: str) -> ExamRules:
        """The rules for one record, with all that they need of the disk, so that a task can take them."""
        extra = {name: self.extra[name]} if name in self.extra else {}
        return replace(self, extra=extra, oracles=self.oracles and self.oracles.only_for(name))

    def refuse_foreign_tests(self, entries: Iterable[Record | Rejected]) -> None:
        for entry in entries:
            if isinstance(entry, Record) and entry.id in self.extra:
                refuse_if_for_another(self.extra[entry.id], entry)

    def exam_for(self, entry: Record | Rejected) -> Steps[Exam | Uncalibrated]:
        self.refuse_foreign_tests([entry])
        exam = yield from self._if_verified(entry, self._made)
        if isinstance(exam, Uncalibrated):
            return replace(exam, on_variants=self.variants, has_extra=entry.id in self.extra)
        return exam

    def practice_for(self, entry: Record | Rejected) -> Steps[Exam | Uncalibrated]:
        """An exam of the recorded checks alone. No other variant or hidden test is made, run or in reach."""
        return self._if_verified(entry, self._made_for_practice)

    def _if_verified(
        self, entry: Record | Rejected, made: Callable[[Record], Steps[Exam | Uncalibrated]]
    ) -> Steps[Exam | Uncalibrated]:
        row = yield from self.procedure.row(entry)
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
        calibration = yield from calibrated(record, self.options, variants=self.variants, trust=self.trust)
        if isinstance(calibration, Uncalibrated):
            return calibration
        exam = Exam(record.id, calibration, self.variants)
        if extra := self.extra.get(record.id):
            return (yield from from_a_file(extra, exam))
        if self.oracles:
            making = with_hidden_tests(record, exam, self.oracles, self.seed, for_credit=self.for_credit)
            return (yield from making)
        return exam

    def _made_for_practice(self, record: Record) -> Steps[Exam | Uncalibrated]:
        calibration = yield from calibrated(
            without_variations(record), self.options, variants=False, trust=False
        )
        if isinstance(calibration, Uncalibrated):
            return calibration
        return Exam(record.id, replace(calibration, apart_only=True), on_variants=False)


class ExamMaker:
    """The rules for exams, and the means to run what they ask for."""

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
        self.new_pool, self.new_runner = verifier.new_pool, verifier.new_runner
        options = verifier.sandbox.options
        self.rules = ExamRules(
            verifier.procedure, options, variants, trust_repairs, extra or {}, oracles, seed
        )
        self.exam_for = self.rules.exam_for


def packed(exam: Exam | Uncalibrated) -> PackedExam:
    return Packed(exam) if isinstance(exam, Exam) else exam


def met_a_fault(exam: PackedExam) -> bool:
    return isinstance(exam, Uncalibrated) and exam.met_a_fault


def assessed(entries: Iterable[Record | Rejected], exam_maker: ExamMaker) -> Generator[Assessed, None, None]:
    """Each entry in order, with the reason why it cannot be used for grading, or None if it can."""

    def assessing(entry: Record | Rejected) -> Plan[Assessed]:
        runner.expect(WORTH_OF_AN_EXAM)
        task = Task(_obstacle, (exam_maker.rules.only_for(entry.id or ""), entry), size_of(entry))
        return entry, (yield from result_of(task))

    with closing(exam_maker.new_runner()) as runner:
        yield from by_position(as_finished(runner, map(assessing, entries)))


def _obstacle(rules: ExamRules, entry: Record | Rejected) -> Steps[Uncalibrated | None]:
    exam = yield from rules.exam_for(entry)
    return exam if isinstance(exam, Uncalibrated) else None
