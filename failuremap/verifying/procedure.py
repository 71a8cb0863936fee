"""One record's way to its row: inspect it, run its stages, and compare."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.corpus.pointer_lines import located
from failuremap.pools.steps import Steps, together
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Code
from failuremap.record.record import Record, Rejected, Stage
from failuremap.sandbox.jobs import Execution, Job, Source
from failuremap.sandbox.options import Capabilities, Runner
from failuremap.verifying.causes import root_causes
from failuremap.verifying.consistency import inspect, status
from failuremap.verifying.reproduction import needs_the_reference, python_version, reproduction
from failuremap.verifying.rows import Row, Status


@dataclass(frozen=True, slots=True)
class Procedure:
    """How the records of one batch are judged."""

    runner: Runner
    capabilities: Capabilities
    repeat: int
    strict: bool
    python: str

    def row(self, entry: Record | Rejected) -> Steps[Row]:
        """Inspect and run one record, and return its verdict."""
        if isinstance(entry, Rejected):
            return Row(entry.id, entry.origin, Status.FAILED, CaseDigest.UNCHECKED, entry.findings)
        inspection = inspect(entry)
        rounds = yield from together(map(self._rounds, inspection.runnable))
        findings = [*inspection.findings]
        stdout_agrees = all(finding.code is not Code.INCONSISTENT for finding in inspection.findings)
        for stage, (*_, deciding) in zip(inspection.runnable, rounds, strict=True):
            findings += reproduction(stage, deciding, self.capabilities, stdout_agrees=stdout_agrees)
        findings = root_causes(findings)
        findings += python_version(entry, findings, self.python)
        sources = {run.source for of_a_stage in rounds for runs in of_a_stage for run in runs}
        return Row(
            entry.id,
            entry.origin,
            status(findings, strict=self.strict),
            inspection.case_digest,
            located(findings, entry.text, entry.origin.line, entry.origin.column),
            cached=sources == {Source.CACHE},
        )

    def _rounds(self, stage: Stage) -> Steps[list[list[Execution]]]:
        """Run a stage once for each seed.

        If the reference runner must decide a mismatch, a second round by that runner follows.
        """
        source, seeds = stage.source.encode(), range(self.repeat)
        runs = yield [Job(source, self.runner, seed) for seed in seeds]
        reference = self.capabilities.reference_runner
        if self.runner != reference and needs_the_reference(stage, runs):
            return [runs, (yield [Job(source, reference, seed) for seed in seeds])]
        return [runs]
