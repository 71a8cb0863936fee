"""Running a script and a repair side by side, each in a sandbox of its own."""

from __future__ import annotations

import marshal
import socket
import sys
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from failuremap.model.execution import Ending, Exchange, Execution, Job, Pair, Side
from failuremap.runner.local import LocalPool
from failuremap.runner.ticket import Ticket
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.compiler import bytecode_of
from failuremap.sandbox.setup import Sandbox

# A script mostly waits for the repair, whose own clock can tell a busy machine from a slow repair. So the
# script's is set to outlast that: on a first try, and on a patient second one.
_SCRIPT_TIMEOUTS = {False: 2, True: 12}
_FILE = "<fmap-pair>"
warnings.filterwarnings("ignore", module=_FILE)


@lru_cache(maxsize=64)
def _bytecode(source: bytes) -> bytes:
    """One script faces many repairs, and one repair many fresh starts."""
    return bytecode_of(source, _FILE)


class PairPool:
    """It takes lone jobs too, and gives them back as exchanges with no repair."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._local = LocalPool(sandbox)
        self.jobs = max(1, min(self._local.jobs, self._local.capacity // 2))
        self._compile = _bytecode if sandbox.interpreter.build == sys.version else lambda _: b""
        self._queue: deque[tuple[Pair, Callable[[Exchange], None], bool]] = deque()
        self._running: set[_Session] = set()

    def submit(self, job: Pair | Job, deliver: Callable[[Exchange], None]) -> None:
        if isinstance(job, Job):
            self._local.submit(job, lambda execution: deliver(Exchange(execution)))
        else:
            self._queue.append((job, deliver, False))
            self._start_queued()

    def wait(self) -> None:
        self._local.wait()

    def close(self) -> None:
        self._local.close()
        for session in self._running:
            session.hang_up()

    def _start_queued(self) -> None:
        while self._queue and len(self._running) < self.jobs:
            self._running.add(_Session(self._local, self._compile, *self._queue.popleft(), self._finish))

    def _finish(self, session: _Session, exchange: Exchange) -> None:
        self._running.remove(session)
        is_in_doubt = exchange.fault or (exchange.script.ending is Ending.TIMEOUT and exchange.repair is None)
        if is_in_doubt and not session.second_try:
            self._queue.appendleft((session.pair, session.deliver, True))
            self._start_queued()
        else:
            self._start_queued()
            session.deliver(exchange)


class _Session:
    def __init__(
        self,
        pool: LocalPool,
        bytecode: Callable[[bytes], bytes],
        pair: Pair,
        deliver: Callable[[Exchange], None],
        second_try: bool,
        finish: Callable[[_Session, Exchange], None],
    ) -> None:
        self.pair, self.deliver, self.second_try = pair, deliver, second_try
        self._pool, self._finish = pool, finish
        self._script: Execution | None = None
        self._repair: Execution | None = None
        self._repair_is_running = False
        programs = (pair.helpers, bytecode(pair.helpers), bytecode(pair.repair))
        self._for_the_repair = marshal.dumps(programs, wire.MARSHAL_VERSION)
        scripts_end, self._repairs_end = socket.socketpair()
        with scripts_end:
            scripts_end.setblocking(True)
            self._repairs_end.setblocking(True)
            job = Job(pair.script, pair.runner, side=Side.SCRIPT)
            ticket = Ticket(
                job,
                self._script_ended,
                (wire.FRESH if pair.fresh else wire.KEPT) + bytecode(pair.script),
                link=scripts_end.fileno(),
                timeouts=_SCRIPT_TIMEOUTS[second_try],
            )
            pool.start_now(ticket)
        self._start_repair()

    def hang_up(self) -> None:
        self._repairs_end.close()

    def _start_repair(self) -> None:
        self._repair_is_running = True
        job = Job(self.pair.repair, self.pair.runner, side=Side.REPAIR)
        ticket = Ticket(
            job,
            self._repair_ended,
            self._for_the_repair,
            link=self._repairs_end.fileno(),
            second_try=self.second_try,
        )
        self._pool.start_now(ticket)

    def _repair_ended(self, execution: Execution) -> None:
        """By now its process is dead and its scratch folder is empty, so the next one starts from nothing."""
        self._repair_is_running = False
        if execution.exit_code == 0 and self.pair.fresh and self._script is None:
            self._start_repair()
            return
        if execution.exit_code not in (0, wire.NEVER_CALLED):
            self._repair = execution
        self.hang_up()
        self._finish_if_over()

    def _script_ended(self, execution: Execution) -> None:
        self._script = execution
        self._finish_if_over()

    def _finish_if_over(self) -> None:
        if self._script is not None and not self._repair_is_running:
            stderr, *notes = self._script.stderr.split(wire.NOTE)
            remarks = tuple(note.partition(b"\n")[0].decode(errors="replace") for note in notes)
            self._finish(self, Exchange(replace(self._script, stderr=stderr), self._repair, remarks))
