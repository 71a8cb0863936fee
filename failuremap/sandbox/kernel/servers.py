"""Starting, feeding, keeping and stopping server processes. A server's own code is in `sandbox/server/`."""

from __future__ import annotations

import fcntl
import os
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

from failuremap.sandbox.jobs import GuestProgram, Job
from failuremap.sandbox.kernel.confinement import Confinement, script_environment
from failuremap.sandbox.kernel.interpreter import BOOT
from failuremap.sandbox.kernel.scratch import Scratch, fresh_path
from failuremap.sandbox.server import wire

COMPILER = "compile"
_DESCRIPTORS_PER_SERVER = 8
_PATIENCE = 30
_KINDS_PER_JOB = 6  # enough for five seeds and the reference runner
_SPARE_DESCRIPTORS = 256  # for the rest of the program, and for measuring a scratch folder


class Server:
    """One server process. `role` is a runner's name, or `COMPILER`.

    Raises `OSError` if it cannot be started. There is no wait for the server to be ready: whatever is sent
    stays in the channel until the server reads it.
    """

    def __init__(
        self, confinement: Confinement, role: str, guest: GuestProgram | None = None, hash_seed: int = 0
    ) -> None:
        folder = fresh_path()
        self.scratch = Scratch(folder)
        self.guest = guest
        with ExitStack() as ours, ExitStack() as theirs:
            self.channel, channel = _socket_pair(ours, theirs)
            self.status, status = _socket_pair(ours, theirs)
            self.stdout, stdout = _pipe(ours)
            self.stderr, stderr = _pipe(ours)
            stdin = ours.enter_context(open(os.devnull, "rb", buffering=0)).fileno()
            self._streams = (stdin, stdout, stderr)
            arguments = ["supervisor", role, guest.entry if guest else "", folder, str(channel), str(status)]
            self._process = subprocess.Popen(
                [confinement.interpreter.executable, "-S", "-s", "-B", BOOT, *arguments],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(channel, status),
                cwd="/",
                env=script_environment(folder, hash_seed),
                start_new_session=True,  # Ctrl-C is for fmap, and no script gets the terminal
            )
            theirs.close()
            ours.callback(self._reap)
            # The folder is made only now, so that the server can remove it if `fmap` is killed.
            os.mkdir(folder, 0o700)
            long_running = guest is not None and guest.is_long_running
            self.send(confinement.settings(folder, long_lived=role == COMPILER, long_running=long_running))
            self._resources = ours.pop_all()

    def start_script(self, source: bytes, content: bytes, link: int | None) -> None:
        for stream in self._streams:  # these outlive a run, so undo what the last one did to them
            fcntl.fcntl(stream, fcntl.F_SETFL, 0)
            if sys.platform == "linux":  # elsewhere a pipe cannot be locked
                fcntl.flock(stream, fcntl.LOCK_UN)
        self.scratch.place(source)
        if link is not None:
            with suppress(ConnectionError):
                socket.send_fds(self.channel, [b"."], [link])
        self.send(content)

    def send(self, content: bytes) -> None:
        with suppress(ConnectionError):  # a dead server is noticed on the status socket instead
            self.channel.sendall(wire.frame(content))

    def stop(self) -> None:
        """Tell the server to kill its child, remove its folder and exit."""
        self._process.terminate()

    def close(self) -> None:
        self._resources.close()

    def _reap(self) -> None:
        self.stop()
        with suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with suppress(OSError):
            self.scratch.remove()


def _socket_pair(ours: ExitStack, theirs: ExitStack) -> tuple[socket.socket, int]:
    near, far = socket.socketpair()
    near.setblocking(True)  # whatever the program's default timeout is
    far.setblocking(True)
    return ours.enter_context(near), theirs.enter_context(far).fileno()


def _pipe(ours: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    ours.callback(os.close, reader)
    ours.callback(os.close, writer)
    os.set_blocking(reader, False)
    return reader, writer


class Servers:
    """Warm servers, kept between runs. Each has one runner, one guest program and one hash seed."""

    def __init__(self, confinement: Confinement, jobs: int) -> None:
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.capacity = jobs * _KINDS_PER_JOB
        if descriptors != resource.RLIM_INFINITY:
            free = max(descriptors - _SPARE_DESCRIPTORS, descriptors // 4)
            self.capacity = max(1, min(self.capacity, free // _DESCRIPTORS_PER_SERVER))
        self._confinement = confinement
        self._kinds: dict[Server, tuple[str, GuestProgram | None, int]] = {}
        self._idle: list[Server] = []

    def take(self, job: Job) -> Server:
        kind = (str(job.runner), job.guest, job.hash_seed)
        for server in reversed(self._idle):
            if self._kinds[server] == kind:
                self._idle.remove(server)
                return server
        if len(self._kinds) >= self.capacity and self._idle:
            # Seeds are used in rotation, so the one used last will be needed last.
            self.discard(self._idle.pop())
        server = Server(self._confinement, *kind)
        self._kinds[server] = kind
        return server

    def give_back(self, server: Server) -> None:
        self._idle.append(server)

    def discard(self, server: Server) -> None:
        server.close()
        del self._kinds[server]

    def close(self) -> None:
        for server in self._kinds:
            server.stop()
        for server in list(self._kinds):
            self.discard(server)
