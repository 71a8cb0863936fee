"""One record on its way to a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from failuremap.corpus.locator import located
from failuremap.model.execution import Execution, Job, Source
from failuremap.model.finding import Code, Finding
from failuremap.model.options import Runner
from failuremap.model.record import Record, Rejected, Stage
from failuremap.model.report import CaseDigest, Row, Status
from failuremap.rules.reproduction import needs_the_reference, python_version, reproduction
from failuremap.rules.verdict import inspect, status
from failuremap.workflows.steps import Steps, together


@dataclass(frozen=True, slots=True)
class Procedure:
    """How the records of one batch are judged."""

    runner: Runner
    repeat: int
    strict: bool
    python: str

    def row(self, entry: Record | Rejected, earlier: Sequence[Finding] = ()) -> Steps[Row]:
        """Inspect and run one record, and return its verdict.

        `earlier` are findings that the batch already has.
        """
        if isinstance(entry, Rejected):
            placed = (*entry.findings, *located(earlier, "", entry.id_line or entry.origin.line))
            return Row(entry.id, entry.origin, Status.FAILED, CaseDigest.UNCHECKED, placed)
        inspection = inspect(entry)
        rounds = yield from together(map(self._rounds, inspection.runnable))
        findings = [*earlier, *inspection.findings]
        stdout_agrees = all(finding.code is not Code.INCONSISTENT for finding in inspection.findings)
        for stage, (*_, deciding) in zip(inspection.runnable, rounds, strict=True):
            findings += reproduction(stage, deciding, self.runner, stdout_agrees=stdout_agrees)
        findings += python_version(entry, findings, self.python)
        sources = {run.source for of_a_stage in rounds for runs in of_a_stage for run in runs}
        return Row(
            entry.id,
            entry.origin,
            status(findings, strict=self.strict),
            inspection.case_digest,
            located(findings, entry.text, entry.origin.line),
            cached=sources == {Source.CACHE},
        )

    def _rounds(self, stage: Stage) -> Steps[list[list[Execution]]]:
        """Run a stage once for each seed.

        If `spawn` must decide a mismatch, a second round by `spawn` follows.
        """
        source, seeds = stage.source.encode(), range(self.repeat)
        runs = yield [Job(source, self.runner, seed) for seed in seeds]
        if self.runner == Runner.FORK and needs_the_reference(stage, runs):
            return [runs, (yield [Job(source, Runner.SPAWN, seed) for seed in seeds])]
        return [runs]
