"""A worker process, from outside. Threads serve its pipes, since Windows cannot wait on several at once."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from failuremap.errors import SandboxError
from failuremap.sandbox.limits import last_line
from failuremap.sandbox.wasm.installation import Installation, engine_folder
from failuremap.sandbox.wasm.worker_messages import (
    LONGEST_NEWS,
    Ended,
    EngineFacts,
    News,
    Pulse,
    Request,
    Started,
    WorkerSettings,
    framed,
    news_in,
)

_PROGRAM = "import sys; sys.path += sys.argv[2:]; from failuremap.sandbox.wasm.worker import main; main()"
_READ_SIZE = 1 << 16
_PATIENCE = 30
_SURVEY_PATIENCE = 300


class Stream:
    """A worker's stdout or stderr: the `output` of its current run, and the worker's news of that run."""

    def __init__(self, pipe: IO[bytes], secret: bytes, ring: Callable[[], None]) -> None:
        self.is_closed = self.has_overflowed = False
        self.expect(LONGEST_NEWS)
        self._pipe = pipe
        self._secret = secret
        self._ring = ring
        self.thread = threading.Thread(target=self._listen, name="fmap-worker-output", daemon=True)
        self.thread.start()

    def expect(self, most_output: int) -> None:
        self.output = bytearray()
        self.has_started = False
        self.pulse = Pulse()
        self.end: Ended | None = None
        self._most_output = most_output

    def _listen(self) -> None:
        """Read the pipe until it closes or the output passes its limit, which then blocks the writer."""
        unsorted = b""
        with self._pipe, suppress(OSError):
            while not self.has_overflowed and (chunk := self._pipe.read(_READ_SIZE)):
                unsorted = self._sort(unsorted + chunk)
        self._add(unsorted)
        self.is_closed = True
        self._ring()

    def _sort(self, data: bytes) -> bytes:
        """Split `data` into output and messages. Returns its end, if that may be the start of a message."""
        while True:
            output, secret, rest = data.partition(self._secret)
            message, newline, data = rest.partition(b"\n")
            if not newline:
                break
            self._add(output)
            self._hear(news_in(message))
        if not secret:
            output, rest = output[: -len(self._secret)], output[-len(self._secret) :]
        self._add(output)
        return secret + rest

    def _add(self, output: bytes) -> None:
        if output and self.end is None:
            self.output += output
            self.has_overflowed = len(self.output) > self._most_output

    def _hear(self, news: News) -> None:
        if isinstance(news, Started):
            self.output.clear()
            self.has_started = True
        elif isinstance(news, Pulse):
            self.pulse = news
        else:
            self.end = news
            self._ring()


class Worker:
    """Raises `OSError` if it cannot be started. `ring` is called, from any thread, when a run may be over."""

    def __init__(self, installation: Installation, memory: int, ring: Callable[[], None]) -> None:
        self._process, settings = _launch(installation, memory, "serve")
        assert self._process.stdout and self._process.stderr
        self.pid = self._process.pid
        self.stdout = Stream(self._process.stdout, settings.secret, ring)
        self.stderr = Stream(self._process.stderr, settings.secret, ring)
        self._unsent: queue.SimpleQueue[WorkerSettings | Request | None] = queue.SimpleQueue()
        self._unsent.put(settings)
        self._sender = threading.Thread(target=self._send_all, name="fmap-worker-input", daemon=True)
        self._sender.start()

    @property
    def is_alive(self) -> bool:
        return not (self.stdout.is_closed or self.stderr.is_closed)

    def start(self, request: Request, most_output: int) -> None:
        self.stdout.expect(most_output)
        self.stderr.expect(most_output)
        self._unsent.put(request)

    def exit_status(self) -> int | None:
        """Wait for a worker whose pipes have closed, and return its status, or None if it does not end."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_PATIENCE)
        return None

    def stop(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """Kill the worker and wait for it. Afterwards, its streams hold all that it wrote."""
        self.stop()
        self._process.wait()
        for stream in (self.stdout, self.stderr):
            stream.thread.join(_PATIENCE)
        self._unsent.put(None)
        self._sender.join(_PATIENCE)

    def _send_all(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stdin:  # its streams tell of a worker that has died
            for item in iter(self._unsent.get, None):
                unsent = memoryview(framed(item))
                while unsent:
                    unsent = unsent[stdin.write(unsent) :]


def survey(installation: Installation, memory: int) -> EngineFacts:
    """Raises `SandboxError` if the engine does not start."""
    try:
        process, settings = _launch(installation, memory, "survey")
        with process:
            try:
                answer, complaint = process.communicate(framed(settings), _SURVEY_PATIENCE)
            finally:
                process.kill()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"the WebAssembly engine cannot start: {error}") from None
    if process.returncode:
        cause = last_line(complaint)[:300].strip() or f"it exited with status {process.returncode}"
        raise SandboxError(f"the WebAssembly engine cannot start in {settings.folder}: {cause}")
    return EngineFacts(*json.loads(answer))


def _launch(
    installation: Installation, memory: int, duty: str
) -> tuple[subprocess.Popen[bytes], WorkerSettings]:
    """A new worker, and the settings that it waits for."""
    folder = engine_folder(installation.engine)
    secret = os.urandom(16).hex().encode()
    settings = WorkerSettings(secret, folder.path, folder.is_temporary, installation.digest, memory)
    # Ctrl-C is for fmap, and no worker gets the terminal.
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW}
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _PROGRAM, duty, *installation.import_path],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=folder.path,
        env=_environment(folder.path),
        **detached,
    )
    return process, settings


def _environment(folder: str) -> dict[str, str]:
    """A worker's environment.

    The engine reads settings there, so it gets only what Python needs of the user's.
    """
    needed = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    one_instance_at_a_time = {"ERYX_POOL_INSTANCES": "2", "ERYX_WARM_INSTANCES": "0"}
    return needed | one_instance_at_a_time | {"TMPDIR": folder, "TMP": folder}
