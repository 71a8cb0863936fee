"""The one grader, under `try`, `score` and the API."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from failuremap.model.errors import SandboxError
from failuremap.model.finding import Severity
from failuremap.model.grade import Grade, GradeStatus
from failuremap.model.options import Runner, RunOptions
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Row, Status
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated, calibrated
from failuremap.workflows.grading.marking import marked
from failuremap.workflows.steps import Steps, as_finished
from failuremap.workflows.verify import Verifier

if TYPE_CHECKING:
    from failuremap.runner.pool import Pool

_Result = TypeVar("_Result")


class Engine:
    """Its servers stay warm until `close`. One thread at a time."""

    def __init__(self, options: RunOptions, *, variants: bool = True, trust_repairs: bool = False) -> None:
        self._verifier = Verifier(options)
        self.environment = self._verifier.environment
        self._runner = Runner(options.runner)
        self._variants = variants
        self._trust = trust_repairs
        self._pool: Pool | None = None

    def calibrations(self, entries: Sequence[Record | Rejected]) -> list[Calibration | Uncalibrated]:
        """For entries whose ids differ."""
        rows = list(self._verifier.rows(entries))
        return self._run(map(self._calibration, entries, rows))

    def grades(
        self, replies: Iterable[tuple[str, str | None, Calibration | Uncalibrated]], *, thorough: bool = False
    ) -> list[Grade]:
        return self._run(marked(*reply, variants=self._variants, thorough=thorough) for reply in replies)

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def _calibration(self, entry: Record | Rejected, row: Row) -> Steps[Calibration | Uncalibrated]:
        if isinstance(entry, Record) and row.status is Status.VERIFIED:
            return (yield from calibrated(entry, self._runner, variants=self._variants, trust=self._trust))
        chief = next(finding for finding in row.findings if finding.severity is Severity.ERROR)
        status = GradeStatus.ERROR if row.status is Status.ERROR else GradeStatus.UNGRADABLE
        return Uncalibrated(status, f"the record does not verify: {chief.code}: {chief.message}")

    def _run(self, works: Iterable[Steps[_Result]]) -> list[_Result]:
        self._pool = self._pool or self._verifier.new_pool()
        try:
            return [result for _, result in sorted(as_finished(self._pool, map(_raising_faults, works)))]
        except BaseException:
            self.close()  # what is left running must not turn up in the next batch
            raise


def _raising_faults(steps: Steps[_Result]) -> Steps[_Result]:
    try:
        works = next(steps)
        while True:
            executions = yield works
            fault = next((execution.fault for execution in executions if execution.fault), None)
            works = steps.throw(SandboxError(fault)) if fault else steps.send(executions)
    except StopIteration as end:
        result: _Result = end.value
        return result
