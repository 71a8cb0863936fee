"""Making the engine's Python more like the one in the kernel's sandbox."""

from __future__ import annotations

import asyncio
import functools
import io
import marshal
import os
import sys
import time
from importlib.machinery import SourceFileLoader
from os import _exit
from time import sleep

from . import worker_link, worker_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn

_compiled_now = SourceFileLoader.get_code


def apply() -> None:
    """Patch this Python. Call it before importing the server's other modules, since they bind `os._exit`."""
    os.mkdir(worker_notes.SCRATCH_FOLDER)
    os.chdir(worker_notes.SCRATCH_FOLDER)
    os.environ.clear()
    os.environ.update(HOME=worker_notes.SCRATCH_FOLDER, TMPDIR=worker_notes.SCRATCH_FOLDER)
    os.environ.update(USER="fmap", LANG="C.UTF-8", TZ="UTC")
    vars(os).update(_exit=_exit_with_a_status, devnull=f"{worker_notes.MEMORY_FOLDER}/null")
    os.close(os.open(os.devnull, os.O_WRONLY | os.O_CREAT))
    vars(time)["sleep"] = _announced_sleep
    vars(functools)["_lru_cache_wrapper"] = _cache_in_python
    SourceFileLoader.get_code = _compiled_before  # type: ignore[method-assign, assignment]
    sys.dont_write_bytecode = True
    _open_streams()
    asyncio.events._set_running_loop(None)  # the engine's own
    type(vars(asyncio.events)["_event_loop_policy"])._loop_factory = _LoopWithoutSockets


def leave(status: int) -> None:
    """Tell the worker how the run has ended, and what is in its scratch folder."""
    size = entries = 0
    folders = [worker_notes.SCRATCH_FOLDER]
    try:
        while folders:
            for entry in os.scandir(folders.pop()):
                entries += 1
                if entry.is_dir():
                    folders.append(entry.path)
                else:
                    size += entry.stat().st_size
    except OSError:  # the script has removed the folder
        pass
    worker_link.note(worker_notes.SCRATCH, b"%d %d" % (size, entries))
    worker_link.note(worker_notes.EXIT, b"%d" % (status & 0xFF))


def _exit_with_a_status(status: int) -> NoReturn:
    """Replaces `os._exit`. It tells the worker the status first, since the engine does not pass that on."""
    leave(status)
    _exit(0)


def _announced_sleep(seconds: float, /) -> None:
    """Replaces `time.sleep`.

    It tells the worker, or short sleeps would look like waiting for a busy machine.
    """
    worker_link.note(worker_notes.SLEEPING)
    sleep(seconds)


def _open_streams() -> None:
    """Replace stdout and stderr.

    The engine's own keep all that is printed in memory, and have no `buffer`.
    """
    stdout, stderr = (io.BufferedWriter(io.FileIO(number, "w", closefd=False)) for number in (1, 2))
    stdout.raw.name, stderr.raw.name = "<stdout>", "<stderr>"
    streams = {
        "stdout": io.TextIOWrapper(stdout, "utf-8", "surrogateescape"),
        "stderr": io.TextIOWrapper(stderr, "utf-8", "backslashreplace", line_buffering=True),
    }
    for name, stream in streams.items():
        vars(sys).update({name: stream, f"__{name}__": stream})


def _compiled_before(loader: SourceFileLoader, name: str) -> CodeType | None:
    """Load a library module from shared bytecode, if there is any.

    The engine ships none, and compiling a module takes longer than most runs.
    """
    if loader.path.startswith(f"{worker_notes.LIBRARY_FOLDER}/"):
        try:
            with io.FileIO(
                f"{worker_notes.BYTECODE_FOLDER}/{worker_notes.bytecode_name(loader.path)}"
            ) as file:
                code: CodeType = marshal.loads(file.readall())
                return code
        except (OSError, EOFError, ValueError):
            worker_link.note(worker_notes.UNCOMPILED, os.fsencode(loader.path))
    return _compiled_now(loader, name)


def _cache_in_python(*arguments: Any) -> Any:
    """Use the pure-Python `lru_cache`.

    Recursion through the C one overflows the stack at about 200 levels.
    """
    names: dict[str, Any] = {"__name__": "functools"}
    in_c = vars(sys.modules["_functools"]).pop("_lru_cache_wrapper")
    try:
        exec(SourceFileLoader("functools", functools.__file__).get_code("functools") or "", names)
    finally:
        vars(sys.modules["_functools"])["_lru_cache_wrapper"] = in_c
    vars(functools)["_lru_cache_wrapper"] = names["_lru_cache_wrapper"]
    return names["_lru_cache_wrapper"](*arguments)


class _LoopWithoutSockets(asyncio.BaseEventLoop):
    """With no socket and no other thread, all that a loop can wait for is time."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, timeout: float | None) -> list[object]:
        if timeout != 0:
            time.sleep(1 if timeout is None else timeout)
        return []

    def _process_events(self, _: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass
