"""One event loop that watches every run."""

from __future__ import annotations

import select
import time
from collections.abc import Callable

from failuremap.model.execution import Execution, Job
from failuremap.runner.kernel.servers import Servers
from failuremap.runner.pool import Deliver
from failuremap.sandbox.causes import fault
from failuremap.sandbox.clock import LOOK_INTERVAL
from failuremap.sandbox.run import Run
from failuremap.sandbox.setup import Sandbox


class Loop:
    def __init__(self, sandbox: Sandbox, servers: Servers) -> None:
        self._sandbox = sandbox
        self._servers = servers
        self._running: dict[Run, Deliver] = {}
        self._poll = select.poll()
        self._watched: dict[int, Callable[[], None]] = {}

    def start(
        self, job: Job, payload: bytes, ended: Deliver, *, patient: bool, link: int | None = None
    ) -> Run | None:
        """Start a job on a server. If that fails, call `ended` with the fault at once, and return None."""
        server = None
        try:
            server = self._servers.take(job)
            server.start_script(job.source, payload, link)
        except OSError as error:
            if server is not None:
                self._servers.discard(server)
            ended(fault(f"the sandbox could not start: {error}"))
            return None
        run = Run(self._sandbox, server, timeouts=job.timeouts, patient=patient)
        self._running[run] = ended
        self.watch(server.status.fileno(), lambda: self._attend(run, Run.finish))
        return run

    def watch(self, descriptor: int, when_ready: Callable[[], None], *, to_write: bool = False) -> None:
        self._watched[descriptor] = when_ready
        self._poll.register(descriptor, select.POLLIN | (select.POLLOUT if to_write else 0))

    def forget(self, descriptor: int) -> None:
        if self._watched.pop(descriptor, None):
            self._poll.unregister(descriptor)

    def turn(self, *, wait: bool) -> None:
        """Run the loop once: collect finished runs first, and then check the limits of the others."""
        now = time.monotonic()
        until = min((run.next_look for run in self._running), default=now + LOOK_INTERVAL) if wait else now
        for descriptor, _ in self._poll.poll(max(0, (until - now) * 1000)):
            if when_ready := self._watched.get(descriptor):
                when_ready()
        now = time.monotonic()
        for run in [run for run in self._running if run.next_look <= now]:
            self._look_at(run)

    def _look_at(self, run: Run) -> None:
        # Most runs are over before this, and their output can wait in the pipe without waking us.
        for pipe in (run.server.stdout, run.server.stderr):
            self.watch(pipe, lambda: self._attend(run, Run.drain))
        self._attend(run, Run.look)

    def _attend(self, run: Run, step: Callable[[Run], Execution | None]) -> None:
        try:
            execution = step(run)
        except OSError as error:
            execution = fault(f"the run could not be watched: {error}")
        if execution is None:
            return
        server, execution = run.server, run.with_its_output(execution)
        for descriptor in (server.status.fileno(), server.stdout, server.stderr):
            self.forget(descriptor)
        if run.left_server_clean:
            self._servers.give_back(server)
        else:
            self._servers.discard(server)  # only a server can kill its child with no race for the pid
        self._running.pop(run)(execution)
