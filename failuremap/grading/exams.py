"""All that one record's repairs are held to."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from failuremap.grading.calibration import Calibration, Uncalibrated
from failuremap.grading.grades import Basis, Grade, GradeStatus
from failuremap.grading.hidden.hidden_runs import Hidden
from failuremap.pools.delegation import Packed


@dataclass(frozen=True, slots=True)
class Exam:
    """`on_variants` is False under `--no-variants`. `oracle_fault` says why an oracle was not used."""

    task_id: str
    calibration: Calibration
    on_variants: bool
    hidden: Hidden | None = None
    oracle_fault: str = ""

    @property
    def basis(self) -> Basis:
        if self.hidden:
            return Basis.EXTRA if self.hidden.extra.exact else Basis.REFERENCE
        return Basis.VARIANTS if len(self.calibration.variants) > 1 else Basis.RECORDED

    @property
    def digest(self) -> str:
        """Of whatever decides `solved`, beside the record."""
        extra = self.hidden and self.hidden.extra
        tests = extra and (extra.observe, tuple(extra.leniency), list(map(tuple, extra.tests)), extra.exact)
        variants = [variant.n for variant in self.calibration.variants]
        return hashlib.sha256(ascii((self.on_variants, variants, tests)).encode()).hexdigest()

    @property
    def failed(self) -> Grade:
        """The grade to start from, with nothing passed."""
        return Grade(
            self.task_id,
            GradeStatus.GRADED,
            passed=False,
            passed_variants=False if self.on_variants else None,
            passed_extra=False if self.hidden and self.hidden.extra.place else None,
            reason="",
            basis=self.basis,
            oracle_fault=self.oracle_fault,
            trusted=self.calibration.trusted,
            fresh=self.calibration.fresh,
            checks_total=self.calibration.variants[0].checks,
        )


PackedExam = Packed[Exam] | Uncalibrated
