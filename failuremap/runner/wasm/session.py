"""The runs of one piece of work: a lone job, the two sides of a pair, or the repair of a replay."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import replace

from failuremap.model.execution import Execution, Job, Pair, Replay, Work
from failuremap.model.options import RunOptions
from failuremap.runner.wasm.workers import Workers
from failuremap.sandbox.wasm import mailboxes
from failuremap.sandbox.wasm.run import WasmRun


class WasmSession:
    """Raises `OSError` if a worker or a mailbox cannot be had. Nothing has been started then."""

    def __init__(self, work: Work, options: RunOptions, workers: Workers, *, patient: bool) -> None:
        self._work = work
        self._workers = workers
        self._folder: str | None = None
        self._runs: list[WasmRun] = []
        self._mailboxes: dict[WasmRun, str] = {}
        self._executions: dict[WasmRun, Execution] = {}
        try:
            for job in _jobs_of(work):
                self._runs.append(WasmRun(options, workers.take(job), job, patient=patient))
            if not isinstance(work, Job):
                self._make_mailboxes()
        except BaseException:
            for run in self._runs:
                workers.give_back(run.worker)
            self.close()
            raise
        if isinstance(work, Pair):
            self._runs[0].partner, self._runs[1].partner = self._runs[::-1]
        for run in self._runs:
            partners_mailbox = self._mailboxes[run.partner] if run.partner else None
            run.start(
                self._mailboxes.get(run), partners_mailbox, work.rounds if isinstance(work, Replay) else None
            )

    def look(self) -> Execution | None:
        for run in self._runs:
            if run not in self._executions and (execution := run.look()):
                self._executions[run] = execution
                self._workers.give_back(run.worker)
                if run.partner:
                    mailboxes.hang_up(self._mailboxes[run.partner])
                    run.partner.partner = None
        if len(self._executions) < len(self._runs):
            return None
        self.close()
        first, *others = (self._executions[run] for run in self._runs)
        if isinstance(self._work, Replay):
            return Execution.of_a_replay(first, agrees=self._runs[0].agrees)
        return replace(first, repair=others[0]) if others else first

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _make_mailboxes(self) -> None:
        self._folder = os.path.abspath(tempfile.mkdtemp(prefix="fmap-"))
        for number, run in enumerate(self._runs):
            self._mailboxes[run] = os.path.join(self._folder, str(number))
            mailboxes.make(self._mailboxes[run])


def _jobs_of(work: Work) -> list[Job]:
    if isinstance(work, Pair):
        return [work.script, work.repair]
    return [work.repair if isinstance(work, Replay) else work]
