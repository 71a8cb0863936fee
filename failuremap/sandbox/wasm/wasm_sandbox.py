"""The WebAssembly sandbox, and its back end, which runs work on workers."""

from __future__ import annotations

import hashlib
import json
import os
import queue
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

from failuremap.sandbox.backend import Backend, Ticket
from failuremap.sandbox.jobs import Execution, Job, Pair, Replay, Work
from failuremap.sandbox.limits import LOOK_INTERVAL, fault
from failuremap.sandbox.options import Capabilities, Environment, Runner, RunOptions
from failuremap.sandbox.wasm import mailboxes
from failuremap.sandbox.wasm.installation import engine_folder, find_installation
from failuremap.sandbox.wasm.instance_run import WasmRun
from failuremap.sandbox.wasm.worker_process import Worker, survey
from failuremap.version import __version__


class WasmSandbox:
    """Raises `SandboxError` unless the engine is installed, and has been seen to start."""

    capabilities = Capabilities(
        name="WebAssembly",
        python="a 32-bit Python",
        runners=(Runner.WASM,),
        reference_runner=Runner.WASM,
        can_refute=False,  # it is another Python, on a 32-bit machine
        can_set_hash_seed=False,
        can_choose_python=False,
        uses_the_kernel=False,
        # The host's files and the calls for processes are not there at all.
        refusals=("PermissionError", "FileNotFoundError", "AttributeError"),
    )

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.installation = find_installation()
        folder = engine_folder(self.installation.engine)
        if not (facts := folder.facts_of_the_engine()):
            folder.keep_facts(facts := survey(self.installation, options.memory))
        self._build = facts.build
        self.environment = Environment(
            __version__, facts.python, str(Runner.WASM), ("wasm",), 0, confined=True
        )

    def terms(self) -> dict[str, str]:
        return {
            "fmap": f"{__version__} (sandbox {self.installation.digest})",
            "Python": self.environment.python,
            "confinement": f"wasm ({self.installation.engine})",
        }

    def fingerprint(self) -> str:
        facts = [self.terms(), self._build, float(self.options.timeout), self.options.memory]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def new_backend(self, jobs: int) -> Backend:
        return _WasmBackend(self, jobs)


class _WasmBackend:
    def __init__(self, sandbox: WasmSandbox, jobs: int) -> None:
        self.slots = jobs
        self._options = sandbox.options
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._workers = _Workers(sandbox, self.wake)
        self._sessions: dict[Ticket, _Session] = {}
        self._ended: list[tuple[Ticket, Execution]] = []

    def expect(self, ticket: Ticket) -> None:
        """Nothing can be done ahead: each instance compiles its own script."""

    def start(self, ticket: Ticket) -> None:
        try:
            self._sessions[ticket] = _Session(
                ticket.work, self._options, self._workers, patient=ticket.second_try
            )
        except (OSError, RuntimeError) as error:  # the latter is a thread that the machine refuses
            self._ended.append((ticket, fault(f"the engine could not start: {error}")))

    def collect(self, *, wait: bool) -> list[tuple[Ticket, Execution]]:
        with suppress(queue.Empty):
            self._bell.get(block=wait and not self._ended, timeout=LOOK_INTERVAL)
            while True:
                self._bell.get_nowait()
        for ticket, session in list(self._sessions.items()):
            if execution := session.look():
                del self._sessions[ticket]
                self._ended.append((ticket, execution))
        ended, self._ended = self._ended, []
        return ended

    def wake(self) -> None:
        self._bell.put(None)

    def close(self) -> None:
        with ExitStack() as stack:
            for session in self._sessions.values():
                stack.callback(session.close)
            stack.callback(self._workers.close)


class _Workers:
    """Workers, kept between runs. One that has run the partner of a pair runs nothing but partners."""

    def __init__(self, sandbox: WasmSandbox, ring: Callable[[], None]) -> None:
        self._sandbox = sandbox
        self._ring = ring
        self._is_for_partners: dict[Worker, bool] = {}
        self._idle: list[Worker] = []

    def take(self, *, is_for_partners: bool) -> Worker:
        """An idle worker of this kind, or else a new one.

        Raises `OSError` if none can be started.
        """
        for dead in [worker for worker in self._idle if not worker.is_alive]:
            self._idle.remove(dead)
            self._discard(dead)
        for worker in self._idle:  # the longest idle is the least likely to be compiling
            if self._is_for_partners[worker] == is_for_partners:
                self._idle.remove(worker)
                return worker
        worker = Worker(self._sandbox.installation, self._sandbox.options.memory, self._ring)
        self._is_for_partners[worker] = is_for_partners
        return worker

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def close(self) -> None:
        for worker in self._is_for_partners:
            worker.stop()
        for worker in list(self._is_for_partners):
            self._discard(worker)

    def _discard(self, worker: Worker) -> None:
        worker.close()
        del self._is_for_partners[worker]


class _Session:
    """The runs of one piece of work: a lone job, the two sides of a pair, or the partner of a replay.

    Raises `OSError` if a worker or a mailbox cannot be had. Nothing has been started then.
    """

    def __init__(self, work: Work, options: RunOptions, workers: _Workers, *, patient: bool) -> None:
        self._work = work
        self._workers = workers
        self._folder: str | None = None
        self._runs: list[WasmRun] = []
        self._mailboxes: dict[WasmRun, str] = {}
        self._executions: dict[WasmRun, Execution] = {}
        try:
            for job, is_a_partner in _jobs_of(work):
                worker = workers.take(is_for_partners=is_a_partner)
                self._runs.append(WasmRun(options, worker, job, patient=patient))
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
                self._mailboxes.get(run), partners_mailbox, work.rounds if isinstance(work, Replay) else ()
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
        return replace(first, partner=others[0]) if others else first

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _make_mailboxes(self) -> None:
        self._folder = os.path.abspath(tempfile.mkdtemp(prefix="fmap-"))
        for number, run in enumerate(self._runs):
            self._mailboxes[run] = os.path.join(self._folder, str(number))
            mailboxes.make(self._mailboxes[run])


def _jobs_of(work: Work) -> list[tuple[Job, bool]]:
    """Each job, and whether it is a partner."""
    if isinstance(work, Pair):
        return [(work.lead, False), (work.partner, True)]
    return [(work.partner, True) if isinstance(work, Replay) else (work, False)]
