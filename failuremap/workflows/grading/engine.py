"""The one grader, under every command and the API. It makes steps, and its callers drive them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from failuremap.corpus.extra import Oracles
from failuremap.model.errors import SandboxError
from failuremap.model.extra import ExtraTests
from failuremap.model.finding import Code
from failuremap.model.grade import Failure, Grade, GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Status
from failuremap.rules.grading.extra import refuse_if_for_another
from failuremap.rules.grading.feedback import sentence
from failuremap.rules.grading.statements import LARGEST_SOURCE
from failuremap.rules.replies import last_code_in
from failuremap.workflows.grading import runs
from failuremap.workflows.grading.calibration import Uncalibrated, calibrated
from failuremap.workflows.grading.exam import Exam
from failuremap.workflows.grading.grading import Grading
from failuremap.workflows.grading.making import from_a_file, with_hidden_tests
from failuremap.workflows.steps import Steps, at_once
from failuremap.workflows.verify import Verifier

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
                exam, doubt = yield from runs.with_doubt(self._exam_for(entry))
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
        if not any(map(str.strip, messages)):
            reason = "the reply is empty"
        elif sum(map(len, messages)) > LARGEST_SOURCE:
            reason = "the reply is larger than 1 MiB"
        elif (code := last_code_in(messages, exam.calibration.prompt)) is None:
            reason = "the reply holds no function named solve, and no body for one"
        else:
            return replace(exam.failed, code=exam.calibration.rig.parts.broken.in_its_dialect(code))
        return replace(exam.failed, failure=Failure.NO_CODE, reason=reason, feedback=sentence(reason))
