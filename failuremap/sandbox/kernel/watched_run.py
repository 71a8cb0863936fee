"""Watching runs from outside, and holding them to the limits that the kernel does not keep."""

from __future__ import annotations

import os
import select
import socket
import time
from collections.abc import Callable
from dataclasses import replace

from failuremap.sandbox import limits
from failuremap.sandbox.backend import Deliver
from failuremap.sandbox.jobs import Ending, Execution, Job
from failuremap.sandbox.kernel import endings, procfs
from failuremap.sandbox.kernel.confinement import Confinement
from failuremap.sandbox.kernel.servers import Server, Servers
from failuremap.sandbox.limits import LOOK_INTERVAL, Clock, Reading, fault, last_line
from failuremap.sandbox.options import MAX_THREADS

_START_PATIENCE = 60
_LOOKS_TO_BE_SURE = 25
_READ_SIZE = 1 << 16


class Run:
    """A script that a server has been given. No method waits for the script.

    `finish`, `drain` and `look` each return the execution once there is one. The server can take another
    script only if `left_server_clean` is then true.
    """

    def __init__(self, confinement: Confinement, server: Server, *, timeouts: float, patient: bool) -> None:
        self.server = server
        self.left_server_clean = False
        self.partner: Run | None = None  # the other side of a pair
        self._most_output = limits.most_output(server.guest)
        self._confinement = confinement
        self._timeout = timeouts * confinement.options.timeout
        self._patient = patient
        self._output = {server.stdout: bytearray(), server.stderr: bytearray()}
        self._pid = 0
        self._most_threads = 1
        self._clock: Clock | None = None
        self._looks_before_start = self._looks_at_hidden_file = 0
        self.next_look = time.monotonic() + LOOK_INTERVAL

    def finish(self) -> Execution:
        """Call when the server's status socket is readable."""
        server = self.server
        pid, wait_status, *later_children = map(int, _receive(server.status).split() or (-1, 0))
        overflow = self.drain()
        if pid != self._confined_pid():
            if self._pid:
                return fault("the sandbox's server died during the run")
            cause = last_line(self._output[server.stderr]) or "it gave no reason"
            return fault(f"the sandbox could not start: {cause}")
        if overflow:
            return overflow
        untouched = server.scratch.is_untouched()
        if excess := not untouched and server.scratch.excess():
            return Execution(Ending.OUTPUT_LIMIT, cause=excess)
        stdout, stderr = map(bytes, self._output.values())
        exhausted, stderr = limits.what_ran_out(server.guest, stderr)
        execution = endings.ended(
            self._confinement,
            server.scratch,
            wait_status,
            stdout,
            stderr,
            exhausted=exhausted,
            threads=self._most_threads - 1,
        )
        if not untouched:
            server.scratch.clear()
        self.left_server_clean = not later_children
        return execution

    def drain(self) -> Execution | None:
        """Call when stdout or stderr is readable."""
        for pipe, output in self._output.items():
            try:
                while len(output) <= self._most_output and (chunk := os.read(pipe, _READ_SIZE)):
                    output += chunk
            except BlockingIOError:
                pass
            if len(output) > self._most_output:
                stream = "stdout" if pipe == self.server.stdout else "stderr"
                cause = limits.too_much_output(self.server.guest, stream)
                return Execution(Ending.OUTPUT_LIMIT, cause=cause)
        return None

    def look(self) -> Execution | None:
        """Call at `next_look`, to hold the run to the limits that the kernel does not keep."""
        now = time.monotonic()
        if self._clock is None and self._confined_pid():
            self._clock = Clock(self._timeout, now, patient=self._patient, processes=procfs)
            self.next_look = now
        if self._clock is None:
            self._looks_before_start += 1  # counted, not timed, so that a suspension is no fault
            self.next_look = now + LOOK_INTERVAL
            if self._looks_before_start * LOOK_INTERVAL > _START_PATIENCE:
                return fault(f"the sandbox did not start within {_START_PATIENCE} s")
            return None
        pids = [self._pid, self.partner._pid] if self.partner else [self._pid]
        match self._clock.read(pids, now, overdue=now - self.next_look):
            case Reading.OUT_OF_TIME:
                return endings.timed_out(self._confinement, self._most_threads - 1)
            case Reading.STARVED:
                return fault(limits.TOO_BUSY)
        self._most_threads = max(self._most_threads, len(procfs.threads(self._pid)))
        if self._most_threads > MAX_THREADS:
            return Execution(Ending.MEMORY, cause=f"started more than {MAX_THREADS:,} threads")
        if excess := self._excess_of_scratch():
            return Execution(Ending.OUTPUT_LIMIT, cause=excess)
        # A script with many threads or files is slow to look at, and must not take all of our time.
        self.next_look = now + LOOK_INTERVAL + 3 * (time.monotonic() - now)
        return None

    def with_its_output(self, execution: Execution) -> Execution:
        """A guest program that was cut short keeps its output, which shows how far it got."""
        if not self.server.guest or execution.ending is Ending.EXITED:
            return execution
        self.drain()
        stdout, stderr = (bytes(output[: self._most_output]) for output in self._output.values())
        return replace(execution, stdout=stdout, stderr=stderr)

    def _excess_of_scratch(self) -> str | None:
        unnamed_bytes, hides_a_file = procfs.unnamed_files(self._pid, self.server.scratch.path)
        # A file that is closed while we look seems hidden too, but not time after time.
        self._looks_at_hidden_file = self._looks_at_hidden_file + 1 if hides_a_file else 0
        if self._looks_at_hidden_file > _LOOKS_TO_BE_SURE:
            return "kept a deleted file alive where its size cannot be measured"
        return self.server.scratch.excess(unnamed_bytes)

    def _confined_pid(self) -> int:
        """The child's pid, or 0 until the child has said that it is confined and is starting the script."""
        self._pid = self._pid or int(_receive(self.server.channel) or 0)
        return self._pid


def _receive(connection: socket.socket) -> bytes:
    try:
        return connection.recv(64, socket.MSG_DONTWAIT)
    except (BlockingIOError, ConnectionError):
        return b""


class Loop:
    """One event loop that watches every run."""

    def __init__(self, confinement: Confinement, servers: Servers) -> None:
        self._confinement = confinement
        self._servers = servers
        self._running: dict[Run, Deliver] = {}
        self._poll = select.poll()
        self._watched: dict[int, Callable[[], None]] = {}

    def start(
        self, job: Job, content: bytes, ended: Deliver, *, patient: bool, link: int | None = None
    ) -> Run | None:
        """Start a job on a server. If that fails, call `ended` with the fault at once, and return None."""
        server = None
        try:
            server = self._servers.take(job)
            server.start_script(job.source, content, link)
        except OSError as error:
            if server is not None:
                self._servers.discard(server)
            ended(fault(f"the sandbox could not start: {error}"))
            return None
        run = Run(self._confinement, server, timeouts=job.timeouts, patient=patient)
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
