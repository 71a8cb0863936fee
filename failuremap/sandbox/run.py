"""One script on one server, watched from outside. No method here waits for the script."""

from __future__ import annotations

import os
import socket
import time

from failuremap.model.execution import Ending, Execution
from failuremap.model.options import MAX_STREAM_BYTES, MAX_THREADS, size_text
from failuremap.sandbox import endings, procfs
from failuremap.sandbox.clock import Clock, Reading
from failuremap.sandbox.interpreter import last_line
from failuremap.sandbox.process import Server
from failuremap.sandbox.setup import Sandbox

LOOK_INTERVAL = 0.02
_START_PATIENCE = 60
_READ_SIZE = 1 << 16


class Run:
    """`finish`, `drain` and `look` each return the execution once there is one.

    The server can take another script only if `left_server_clean` is then true.
    """

    def __init__(self, sandbox: Sandbox, server: Server, source: bytes, bytecode: bytes, *, patient: bool):
        self.server = server
        self.left_server_clean = False
        self._sandbox = sandbox
        self._patient = patient
        self._output = {server.stdout: bytearray(), server.stderr: bytearray()}
        self._pid = 0
        self._clock: Clock | None = None
        self._looks = 0
        server.start_script(source, bytecode)
        self.next_look = time.monotonic() + LOOK_INTERVAL

    def finish(self) -> Execution:
        """Call when the server's status socket is readable."""
        server = self.server
        status = _receive(server.status).split()
        overflow = self.drain()
        if len(status) != 2 or int(status[0]) != self._confined_pid():
            if self._pid:
                return endings.fault("the sandbox's server died during the run")
            cause = last_line(self._output[server.stderr]) or "it gave no reason"
            return endings.fault(f"the sandbox could not start: {cause}")
        if overflow:
            return overflow
        if not server.scratch.is_untouched():
            if excess := server.scratch.excess():
                return Execution(Ending.OUTPUT_LIMIT, cause=excess)
            server.scratch.clear()
        self.left_server_clean = True
        stdout, stderr = map(bytes, self._output.values())
        # A traceback or a warning should not differ by the random name of the folder.
        stderr = stderr.replace(os.fsencode(server.scratch.path) + b"/", b"")
        return endings.ended(self._sandbox, int(status[1]), stdout, stderr)

    def drain(self) -> Execution | None:
        """Call when stdout or stderr is readable."""
        for pipe, output in self._output.items():
            try:
                while len(output) <= MAX_STREAM_BYTES and (chunk := os.read(pipe, _READ_SIZE)):
                    output += chunk
            except BlockingIOError:
                pass
            if len(output) > MAX_STREAM_BYTES:
                stream = "stdout" if pipe == self.server.stdout else "stderr"
                cause = f"wrote more than {size_text(MAX_STREAM_BYTES)} to {stream}"
                return Execution(Ending.OUTPUT_LIMIT, cause=cause)
        return None

    def look(self) -> Execution | None:
        """Call at `next_look`, to hold the run to the limits that the kernel does not keep."""
        now = time.monotonic()
        if self._clock is None and self._confined_pid():
            self._clock = Clock(self._pid, self._sandbox.options.timeout, now, patient=self._patient)
            self.next_look = now
        if self._clock is None:
            self._looks += 1  # counted, not timed, so that a suspension is no fault
            self.next_look = now + LOOK_INTERVAL
            if self._looks * LOOK_INTERVAL > _START_PATIENCE:
                return endings.fault(f"the sandbox did not start within {_START_PATIENCE} s")
            return None
        match self._clock.read(now, overdue=now - self.next_look):
            case Reading.OUT_OF_TIME:
                return endings.timed_out(self._sandbox)
            case Reading.STARVED:
                return endings.fault("this machine was too busy to tell whether the script ends in time")
        if len(procfs.threads(self._pid)) > MAX_THREADS:
            return Execution(Ending.MEMORY, cause=f"started more than {MAX_THREADS:,} threads")
        if excess := self.server.scratch.excess(procfs.unlinked_bytes(self._pid)):
            return Execution(Ending.OUTPUT_LIMIT, cause=excess)
        self.next_look = time.monotonic() + LOOK_INTERVAL
        return None

    def _confined_pid(self) -> int:
        """Zero until the child has said that it is confined and is starting the script."""
        self._pid = self._pid or int(_receive(self.server.channel) or 0)
        return self._pid


def _receive(connection: socket.socket) -> bytes:
    try:
        return connection.recv(64, socket.MSG_DONTWAIT)
    except (BlockingIOError, ConnectionError):
        return b""
