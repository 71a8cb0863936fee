"""One record on its way to a verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from failuremap.corpus.locator import located
from failuremap.model.execution import Execution, Job, Source
from failuremap.model.finding import Code, Finding
from failuremap.model.options import Runner
from failuremap.model.record import Record, Stage
from failuremap.model.report import Row
from failuremap.rules.reproduction import needs_the_reference, python_version, reproduction
from failuremap.rules.verdict import inspect, status


@dataclass(frozen=True, slots=True)
class Procedure:
    """What all the trials of one batch share."""

    submit: Callable[[Job, Callable[[Execution], None]], None]
    runner: Runner
    repeat: int
    strict: bool
    python: str


class Trial:
    """Submits a record's runs, judges each stage as its runs come in, and hands the row to `conclude`."""

    def __init__(
        self,
        record: Record,
        earlier: Sequence[Finding],
        procedure: Procedure,
        conclude: Callable[[Row], None],
    ) -> None:
        self._record = record
        self._earlier = earlier
        self._procedure = procedure
        self._conclude = conclude
        self._inspection = inspect(record)
        self._judged: dict[str, list[Finding]] = {}
        self._cached = bool(self._inspection.runnable)
        if not self._inspection.runnable:
            self._conclude_if_judged()
        for stage in self._inspection.runnable:
            self._run(stage, procedure.runner)

    def _run(self, stage: Stage, runner: Runner) -> None:
        source, runs = stage.source.encode(), dict[int, Execution]()
        for seed in range(self._procedure.repeat):
            self._procedure.submit(
                Job(source, runner, seed), partial(self._receive, stage, runner, runs, seed)
            )

    def _receive(
        self, stage: Stage, runner: Runner, by_seed: dict[int, Execution], seed: int, execution: Execution
    ) -> None:
        by_seed[seed] = execution
        self._cached &= execution.source is Source.CACHE
        if len(by_seed) < self._procedure.repeat:
            return
        runs = [by_seed[seed] for seed in sorted(by_seed)]
        if runner == Runner.FORK and needs_the_reference(stage, runs):
            self._run(stage, Runner.SPAWN)
            return
        stdout_agrees = all(finding.code is not Code.INCONSISTENT for finding in self._inspection.findings)
        self._judged[stage.name] = list(reproduction(stage, runs, stdout_agrees=stdout_agrees))
        self._conclude_if_judged()

    def _conclude_if_judged(self) -> None:
        record, inspection = self._record, self._inspection
        if len(self._judged) < len(inspection.runnable):
            return
        findings = [*self._earlier, *inspection.findings]
        for stage in inspection.runnable:
            findings += self._judged[stage.name]
        findings += python_version(record, findings, self._procedure.python)
        verdict = status(findings, strict=self._procedure.strict)
        placed = located(findings, record.text, record.origin.line)
        self._conclude(Row(record.id, record.origin, verdict, inspection.case_digest, placed, self._cached))
