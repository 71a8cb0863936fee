"""A record that is ready to be audited or hardened, and the runs that do so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from failuremap.corpus.extra import Oracles
from failuremap.model.audit import ReferenceKind
from failuremap.model.errors import InputError, RefusedError, SandboxError
from failuremap.model.grade import Grade, GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.rules.auditing.programs import Candidate, of_a_stage, of_an_oracle
from failuremap.rules.grading.script import HOOKS
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated
from failuremap.workflows.grading.engine import Engine
from failuremap.workflows.lab import in_the_lab
from failuremap.workflows.steps import Steps


class ObstacleError(Exception):
    """The record, or its oracle, keeps it from being audited. A fault of the machine is a `SandboxError`."""


@dataclass(frozen=True, slots=True)
class Subject:
    record: Record
    engine: Engine
    calibration: Calibration
    oracle: str
    seed: int

    @classmethod
    def of(cls, entry: Record | Rejected, engine: Engine, oracles: Oracles, seed: int) -> Steps[Subject]:
        calibration = yield from engine.calibrating(entry)
        if isinstance(calibration, Uncalibrated):
            if calibration.status is GradeStatus.ERROR:
                raise SandboxError(calibration.reason)
            raise ObstacleError(f"it is ungradable: {calibration.reason}")
        assert isinstance(entry, Record)
        try:
            oracle = (oracles.of(entry) or "").removeprefix("\ufeff")
        except (InputError, RefusedError) as error:
            raise ObstacleError(str(error)) from None
        return cls(entry, engine, calibration, oracle, seed)

    def reference(self) -> Steps[tuple[ReferenceKind, Candidate] | None]:
        """The reference: `fixed`, or else the oracle's `solve`, which must pass. None if there is neither."""
        try:
            from_oracle = of_an_oracle(self.oracle, self.calibration.rig.sharing.helpers)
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
        rig, source = self.calibration.rig, self.record.get("implementations", name, "source")
        return of_a_stage(rig.parts, name, rig.sharing.helpers, source)

    def graded(self, code: str) -> Steps[Grade]:
        """Grade this code as `fmap try` would."""
        (grading,) = self.engine.gradings([(self.record.id, code, self.calibration)], [])
        grade = yield from grading
        if grade.status is GradeStatus.ERROR:
            raise SandboxError(grade.reason)
        return grade

    def in_the_lab(self, purpose: str, **orders: Any) -> Steps[dict[str, Any]]:
        rig, extra = self.calibration.rig, self.calibration.extra
        orders |= {
            "script": rig.sharing.script,
            "helpers": rig.sharing.helpers,
            "given": rig.sharing.given,
            "withheld": rig.sharing.withheld,
            "hooks": HOOKS,
            "variants": tuple((variant.n, variant.checks) for variant in self.calibration.variants),
            "oracle": self.oracle,
            "extra": extra and (extra.observe, tuple(map(tuple, extra.tests))),
            "seed": f"{self.seed} {self.record.id}",
            "purpose": purpose,
        }
        findings = yield from in_the_lab("the audit", orders, rig.options)
        if "obstacle" in findings:
            raise ObstacleError(str(findings["obstacle"]))
        return findings
