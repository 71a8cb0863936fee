"""The folder into which the engine unpacks itself.

The engine loads native code from there, so nobody but the user may be able to write to it. Left to itself, it
would use a folder with a known name in the shared temporary directory.

A worker process, from outside. Threads serve its pipes, since Windows cannot wait on several at once.
"""

from __future__ import annotations

import atexit
import json
import marshal
import os
import queue
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from failuremap.sandbox.server import wire
from failuremap.sandbox.wasm.worker_messages import LONGEST_MESSAGE, News, Request, WorkerSettings

if TYPE_CHECKING:
    from failuremap.sandbox.wasm.installation import Installation


_FORMAT = 1
_FACTS = "facts.txt"
_LIBRARY = "eryx-embedded/python-stdlib"


class EngineFolder(NamedTuple):
    path: str
    is_temporary: bool

    def facts_of_the_engine(self) -> list[str] | None:
        """What `keep_facts` last stored, or None if there is nothing or the unpacked library is incomplete.

        A program that tidies caches may have removed some of it. The engine would not notice, but it unpacks
        the library again if all of it has gone.
        """
        try:
            files, *facts = Path(self.path, _FACTS).read_text("utf-8").split("\n")
        except (OSError, ValueError):
            return None
        if len(facts) != 2:  # another process is writing it
            return None
        if files == self._files_in_the_library():
            return facts
        shutil.rmtree(Path(self.path, _LIBRARY), ignore_errors=True)
        return None

    def keep_facts(self, facts: list[str]) -> None:
        with suppress(OSError):  # it costs only speed
            Path(self.path, _FACTS).write_text("\n".join([self._files_in_the_library(), *facts]), "utf-8")

    def _files_in_the_library(self) -> str:
        return str(sum(len(files) for _, _, files in os.walk(Path(self.path, _LIBRARY))))


def engine_folder(engine: str) -> EngineFolder:
    """A folder in the user's cache if that is safe, or else one that lasts as long as this process."""
    from platformdirs import user_cache_path

    with suppress(OSError, RuntimeError):
        if (ours := user_cache_path("failuremap", appauthor=False)).is_absolute():
            folder = ours.resolve() / f"wasm-{_FORMAT}-{engine}"
            if _is_safe(folder):
                folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                if _is_safe(folder) and os.access(folder, os.W_OK):
                    return EngineFolder(str(folder), False)
    return EngineFolder(_temporary(os.getpid()), True)


def _is_safe(folder: Path) -> bool:
    """Whether only the user and root could change or replace it, so far as it exists."""
    if sys.platform == "win32":  # there, the user's local application data is the user's alone
        return True
    for path in filter(os.path.lexists, (folder, *folder.parents)):
        status = path.lstat()
        guards_its_entries = status.st_mode & stat.S_ISVTX and path != folder
        if status.st_uid not in (0, os.geteuid()) or (status.st_mode & 0o022 and not guards_its_entries):
            return False
    return True


@cache
def _temporary(owner: int) -> str:
    """A temporary folder that the process `owner` removes as it exits. A forked child gets its own."""
    folder = tempfile.mkdtemp(prefix="fmap-engine-")

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


_PROGRAM = "import sys; sys.path += sys.argv[2:]; from failuremap.sandbox.wasm.worker import main; main()"
_READ_SIZE = 1 << 16
_PATIENCE = 30


class Stream:
    """A worker's stdout or stderr: the `output` of its current run, and the worker's `news` of that run."""

    def __init__(self, pipe: IO[bytes], secret: bytes, ring: Callable[[], None]) -> None:
        self.is_closed = self.has_overflowed = False
        self.expect(LONGEST_MESSAGE)
        self._pipe = pipe
        self._secret = secret
        self._ring = ring
        self.thread = threading.Thread(target=self._listen, name="fmap-worker-output", daemon=True)
        self.thread.start()

    def expect(self, most_output: int) -> None:
        self.output = bytearray()
        self.news: News = {}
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
            self._hear(json.loads(message))
        if not secret:
            output, rest = output[: -len(self._secret)], output[-len(self._secret) :]
        self._add(output)
        return secret + rest

    def _add(self, output: bytes) -> None:
        if output and "ending" not in self.news:
            self.output += output
            self.has_overflowed = len(self.output) > self._most_output

    def _hear(self, news: News) -> None:
        if "has_started" in news:
            self.output.clear()
        self.news = self.news | news
        if "ending" in news:
            self._ring()


class Worker:
    """Raises `OSError` if it cannot be started. `ring` is called, from any thread, when a run may be over."""

    def __init__(self, installation: Installation, memory: int, ring: Callable[[], None]) -> None:
        self._process, settings = launch(installation, memory, "serve")
        assert self._process.stdout and self._process.stderr
        self.pid = self._process.pid
        self.stdout = Stream(self._process.stdout, settings["secret"], ring)
        self.stderr = Stream(self._process.stderr, settings["secret"], ring)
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


def framed(item: Any) -> bytes:
    return wire.frame(marshal.dumps(item, wire.MARSHAL_VERSION))


def launch(
    installation: Installation, memory: int, duty: str
) -> tuple[subprocess.Popen[bytes], WorkerSettings]:
    """A new worker, and the settings that it waits for."""
    folder = engine_folder(installation.engine)
    settings: WorkerSettings = {
        "secret": os.urandom(16).hex().encode(),
        "folder": folder.path,
        "folder_is_temporary": folder.is_temporary,
        "server_digest": installation.digest,
        "memory": memory,
    }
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
