"""The one grader, under every command and the API. It makes steps, and its callers drive them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from failuremap.model.extra import ExtraTests
from failuremap.model.finding import Code, Severity
from failuremap.model.grade import Failure, Grade, GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Status
from failuremap.rules.grading.extra import refuse_if_for_another
from failuremap.rules.grading.feedback import sentence
from failuremap.rules.grading.statements import LARGEST_SOURCE
from failuremap.rules.replies import code_in
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated, calibrated
from failuremap.workflows.grading.grading import Grading
from failuremap.workflows.steps import Steps, at_once
from failuremap.workflows.verify import Verifier

Reply = tuple[str, str | None, Calibration | Uncalibrated]  # with its record's id and calibration


class Engine:
    def __init__(
        self,
        verifier: Verifier,
        *,
        variants: bool = True,
        trust_repairs: bool = False,
        extra: Mapping[str, ExtraTests] | None = None,
    ) -> None:
        self.environment = verifier.environment
        self.new_pool = verifier.new_pool
        self._verifier = verifier
        self._variants = variants
        self._trust = trust_repairs
        self.extra = extra or {}

    def refuse_foreign_tests(self, entries: Iterable[Record | Rejected]) -> None:
        for entry in entries:
            if isinstance(entry, Record) and entry.id in self.extra:
                refuse_if_for_another(self.extra[entry.id], entry)

    def calibrating(self, entry: Record | Rejected) -> Steps[Calibration | Uncalibrated]:
        self.refuse_foreign_tests([entry])
        row = yield from self._verifier.procedure.row(entry)
        if isinstance(entry, Record) and row.status is Status.VERIFIED:
            options = self._verifier.sandbox.options
            extra = self.extra.get(entry.id)
            return (
                yield from calibrated(entry, options, variants=self._variants, trust=self._trust, extra=extra)
            )
        errors = [finding for finding in row.findings if finding.severity is Severity.ERROR]
        chief = next((finding for finding in errors if finding.code is Code.SANDBOX), errors[0])
        status = GradeStatus.ERROR if row.status is Status.ERROR else GradeStatus.UNGRADABLE
        reason = f"the record does not verify: {chief.code}: {chief.message}"
        return Uncalibrated(status, reason, met_a_fault=chief.code is Code.SANDBOX)

    def gradings(
        self, replies: Iterable[Reply], shares: list[int], *, thorough: bool = False
    ) -> Iterator[Steps[Grade]]:
        """Yield the steps that grade each distinct repair. Replies with the same code share them.

        For each reply, the position of its steps among those yielded is appended to `shares`.
        """
        positions: dict[bytes, int] = {}
        for task_id, reply, calibration in replies:
            failed = self._before_any_run(task_id, reply, calibration)
            key = hashlib.sha256(ascii((task_id, failed.code, failed.reason)).encode()).digest()
            is_new = key not in positions
            shares.append(positions.setdefault(key, len(positions)))
            if is_new and isinstance(calibration, Calibration) and failed.code is not None:
                yield Grading(failed.code, calibration, thorough=thorough).grade(failed)
            elif is_new:
                yield at_once(failed)

    def _before_any_run(
        self, task_id: str, reply: str | None, calibration: Calibration | Uncalibrated
    ) -> Grade:
        failed = Grade(task_id, GradeStatus.GRADED, False, False if self._variants else None, "")
        failed = replace(failed, passed_extra=False if task_id in self.extra else None)
        if isinstance(calibration, Uncalibrated):
            return replace(failed, status=calibration.status, reason=calibration.reason)
        checks = calibration.variants[0].checks
        failed = replace(failed, trusted=calibration.trusted, fresh=calibration.fresh, checks_total=checks)
        if not reply or reply.isspace():
            reason = "the reply is empty"
        elif len(reply) > LARGEST_SOURCE:
            reason = "the reply is larger than 1 MiB"
        elif (code := code_in(reply, calibration.prompt)) is None:
            reason = "the reply holds no function named solve, and no body for one"
        else:
            return replace(failed, code=calibration.rig.parts.broken.in_its_dialect(code))
        return replace(failed, failure=Failure.NO_CODE, reason=reason, feedback=sentence(reason))
