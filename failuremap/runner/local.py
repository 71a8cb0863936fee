"""Running jobs on this machine's cores."""

from __future__ import annotations

import select
import threading
import time
from collections import deque
from collections.abc import Callable
from types import TracebackType
from typing import Self

from failuremap.model.execution import Ending, Execution, Job
from failuremap.runner.cores import usable_cores
from failuremap.runner.pool import Deliver
from failuremap.runner.precompiler import Precompiler
from failuremap.runner.servers import Servers
from failuremap.runner.ticket import Ticket
from failuremap.sandbox.endings import fault
from failuremap.sandbox.run import LOOK_INTERVAL, Run
from failuremap.sandbox.setup import Sandbox

_RUNS_AHEAD = 96  # time enough for the precompiler


class LocalPool:
    """One event loop, which the caller turns by calling `wait`.

    While the caller is away, blocked on a pager for instance, a watchdog thread turns it, so that no script
    is ever free of its limits. Runs are started and delivered only in the caller's thread.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        jobs = sandbox.options.jobs or usable_cores()
        self._sandbox = sandbox
        self._servers = Servers(sandbox, jobs)
        self.capacity = self._servers.capacity
        self.jobs = min(jobs, self.capacity)
        self.appetite = 2 * self.jobs + _RUNS_AHEAD
        self._precompiler = Precompiler(sandbox)
        self._queue: deque[Ticket] = deque()
        self._running: dict[Run, Ticket] = {}
        self._finished: deque[tuple[Ticket, Execution]] = deque()
        self._poll = select.poll()
        self._watched: dict[int, Run] = {}
        self._lock = threading.Lock()
        self._last_turn = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._stand_in, name="fmap-watchdog", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            try:
                self._servers.close()
            finally:
                self._precompiler.close()

    def submit(self, job: Job, deliver: Deliver) -> None:
        ticket = Ticket(job, deliver)
        with self._lock:
            self._queue.append(ticket)
            self._precompiler.offer(ticket)
            self._start_queued()

    def start_now(self, ticket: Ticket) -> None:
        """One side of a pair. It waits for no free core, and a fault of the harness is not tried again."""
        with self._lock:
            self._start(ticket)

    def wait(self) -> None:
        """Deliver at least one execution, if any job is outstanding."""
        with self._lock:
            self._start_queued()
            while self._running and not self._finished:
                self._turn(min(run.next_look for run in self._running) - time.monotonic())
                self._start_queued()
        while self._finished:
            ticket, execution = self._finished.popleft()
            ticket.deliver(execution)

    def withdraw_unstarted(self) -> int:
        """Forget the jobs that have had no try yet, and count them."""
        with self._lock:
            waiting = len(self._queue)
            self._queue = deque(ticket for ticket in self._queue if ticket.started)
            return waiting - len(self._queue)

    def _stand_in(self) -> None:
        while not self._closed.wait(2 * LOOK_INTERVAL):
            if time.monotonic() - self._last_turn > LOOK_INTERVAL and self._lock.acquire(blocking=False):
                try:
                    if not self._closed.is_set():
                        self._turn(0)
                finally:
                    self._lock.release()

    def _turn(self, patience: float) -> None:
        """Finished runs are collected before any deadline is judged."""
        for descriptor, _ in self._poll.poll(max(0, patience * 1000)):
            if run := self._watched.get(descriptor):
                self._attend(run, Run.finish if descriptor == run.server.status.fileno() else Run.drain)
        now = self._last_turn = time.monotonic()
        for run in [run for run in self._running if run.next_look <= now]:
            # Most runs are over before this, and their output can wait in the pipe without waking us.
            self._watch(run, run.server.stdout, run.server.stderr)
            self._attend(run, Run.look)
        self._precompiler.advance()

    def _start_queued(self) -> None:
        while self._queue and len(self._running) < self.jobs:
            self._start(self._queue.popleft())

    def _start(self, ticket: Ticket) -> None:
        ticket.started, server = True, None
        try:
            server = self._servers.take(ticket.job)
            server.start_script(ticket.job.source, ticket.payload, ticket.link)
        except OSError as error:
            if server is not None:
                self._servers.discard(server)
            self._complete(ticket, fault(f"the sandbox could not start: {error}"))
        else:
            run = Run(self._sandbox, server, timeouts=ticket.timeouts, patient=ticket.second_try)
            self._running[run] = ticket
            self._watch(run, server.status.fileno())

    def _watch(self, run: Run, *descriptors: int) -> None:
        for descriptor in descriptors:
            self._watched[descriptor] = run
            self._poll.register(descriptor, select.POLLIN)

    def _attend(self, run: Run, step: Callable[[Run], Execution | None]) -> None:
        try:
            execution = step(run)
        except OSError as error:
            execution = fault(f"the run could not be watched: {error}")
        if execution is None:
            return
        server = run.server
        for descriptor in (server.status.fileno(), server.stdout, server.stderr):
            if self._watched.pop(descriptor, None):
                self._poll.unregister(descriptor)
        if run.left_server_clean:
            self._servers.give_back(server)
        else:
            self._servers.discard(server)  # only a server can kill its child with no race for the pid
        self._complete(self._running.pop(run), execution)

    def _complete(self, ticket: Ticket, execution: Execution) -> None:
        if execution.ending is Ending.HARNESS_FAULT and not ticket.second_try and ticket.link is None:
            ticket.second_try = True
            self._queue.appendleft(ticket)
        else:
            self._finished.append((ticket, execution))
