"""Compiling queued scripts ahead of their runs.

Nothing ever waits for it: a script whose turn comes first compiles itself. So a compiler that is slow, stuck
or dead costs only speed.
"""

from __future__ import annotations

import marshal
import socket
import time
from collections import deque

from failuremap.sandbox.backend import Ticket
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.kernel.confinement import Confinement
from failuremap.sandbox.kernel.servers import COMPILER, Server
from failuremap.sandbox.options import Runner
from failuremap.sandbox.server import wire

_BATCH = 4
_PATIENCE = 10  # seconds for a batch, after which the compiler is taken to be stuck
_WORTH_STARTING = 64  # scripts
_LARGEST_SOURCE = 32_000
# Each of these fits in a socket's buffer, so sending never blocks.
_LARGEST_REQUEST = 64_000
_LARGEST_BYTECODE = 64_000
_LARGEST_ANSWER = 1 << 22


class Precompiler:
    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._enabled = not confinement.support.missing
        self._server: Server | None = None
        self._offered: deque[tuple[Ticket, bytes]] = deque(maxlen=_WORTH_STARTING)
        self._sent: deque[tuple[Ticket, bytes]] = deque()
        self._sent_at = 0.0
        self._answers = bytearray()

    def offer(self, ticket: Ticket) -> None:
        job = ticket.work
        if not isinstance(job, Job) or job.runner != Runner.FORK or job.guest:
            return
        if self._enabled and len(job.source) <= _LARGEST_SOURCE:
            self._offered.append((ticket, job.source))

    def advance(self) -> None:
        """Take in what has been compiled, and ask for more."""
        try:
            if self._server is None and len(self._offered) == _WORTH_STARTING:
                self._server = Server(self._confinement, COMPILER)
            if self._server is not None and self._sent:
                self._receive(self._server)
            if self._server is not None and not self._sent and len(self._offered) >= _BATCH:
                self._send(self._server)
        except OSError:
            self.close()

    def close(self) -> None:
        self._enabled = False
        self._offered.clear()
        if self._server is not None:
            server, self._server = self._server, None
            server.close()

    def _send(self, server: Server) -> None:
        """Send a batch to the compiler. The newest scripts go first, as they have the longest to wait."""
        size = 0
        while self._offered and size + len(self._offered[-1][1]) <= _LARGEST_REQUEST:
            ticket, source = self._offered.pop()
            if not ticket.started:
                self._sent.append((ticket, source))
                size += len(source)
        if self._sent:
            self._sent_at = time.monotonic()
            server.send(marshal.dumps([source for _, source in self._sent], wire.MARSHAL_VERSION))

    def _receive(self, server: Server) -> None:
        """Put each answer's bytecode on its ticket. It is not loaded here, only in the confined child."""
        try:
            self._answers += server.channel.recv(1 << 16, socket.MSG_DONTWAIT)
        except BlockingIOError:
            if time.monotonic() - self._sent_at > _PATIENCE:
                raise
            return
        while self._sent and len(self._answers) >= wire.HEADER_SIZE:
            end = wire.HEADER_SIZE + wire.payload_size(self._answers[: wire.HEADER_SIZE])
            if end > _LARGEST_ANSWER:
                raise OSError("the compiler's answer is too long")
            if len(self._answers) < end:
                return
            ticket, _ = self._sent.popleft()
            if end <= _LARGEST_BYTECODE:
                ticket.bytecode = bytes(self._answers[wire.HEADER_SIZE : end])
            del self._answers[:end]
