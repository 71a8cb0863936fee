"""The child process of one run: it confines itself, waits for the script, and runs it as `__main__`."""

from __future__ import annotations

import _signal
import builtins
import marshal
import os
import sys
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from os import _exit, write

from . import ending, surroundings, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, TracebackType
    from typing import Any

# The functions below go on working after a script has patched `builtins`.
globals()["__builtins__"] = dict(vars(builtins))

_ModuleType = type(sys)


class Child:
    def __init__(
        self, scratch: str, steps: list[Callable[[], object]], channel: int, last_fd: int, forked: bool
    ) -> None:
        self._scratch = scratch
        self._steps = steps
        self._channel = channel
        self._last_fd = last_fd
        self._kept = last_fd + 1  # a descriptor that stays open for the script, if it has one
        self._forked = forked
        self._path = os.path.join(scratch, wire.SCRIPT_NAME)
        self._globals = surroundings.arrange(self._path)
        self._booted_as = sys.modules["__main__"]  # kept, so that no child spends time on freeing it

    def run(self) -> None:
        payload = self._enter()
        failure = None
        try:
            sections, names = self._prepared(payload), vars(sys.modules["__main__"])
            for code in sections:
                exec(code, names)
        except BaseException as error:
            failure = error.with_traceback(_without_our_frames(error.__traceback__))
        # Reported out here, as the interpreter does it, with no exception being handled.
        status, interrupted = ending.report(failure), isinstance(failure, KeyboardInterrupt)
        del failure
        if self._forked or interrupted:
            ending.exit_early(status, interrupted)
        raise SystemExit(status)

    def _prepared(self, payload: bytes) -> list[CodeType]:
        """Set up a new `__main__`, and return the code to run in it, in sections."""
        self._new_main()
        sections: list[CodeType] = marshal.loads(payload) if payload else []
        for code in sections:
            _fix_co_filename(code, self._path)
        return sections or [self._code(b"")]

    def _new_main(self) -> dict[str, Any]:
        sys.modules["__main__"] = _ModuleType("__main__")
        names = vars(sys.modules["__main__"])
        names.update(self._globals)
        if sys.version_info < (3, 14):
            names["__annotations__"] = {}
        return names

    def _enter(self) -> bytes:
        try:
            for step in self._steps:
                step()
            payload = self._receive()
            # Scratch holds what scripts wrote, so only a confined process may enter it or import from it.
            os.chdir(self._scratch)
            sys.path.insert(0, self._scratch)
            write(self._channel, b"%d" % os.getpid())
            os.closerange(3, self._kept)
            if self._kept < self._last_fd:
                os.closerange(self._kept + 1, self._last_fd + 1)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
        except BaseException as error:
            write(2, f"{error}\n".encode(errors="replace"))
            _exit(1)
        return payload

    def _receive(self) -> bytes:
        return wire.receive(self._channel)

    def _code(self, bytecode: bytes) -> CodeType:
        if bytecode:
            return program(b"", bytecode, self._path)
        with open(self._path, "rb", buffering=0) as file:
            source = file.read()
        return compile(source, self._path, "exec", dont_inherit=True)


def program(source: bytes, bytecode: bytes, name: str) -> CodeType:
    if not bytecode:
        return compile(source, name, "exec", dont_inherit=True)
    code: CodeType = marshal.loads(bytecode)
    _fix_co_filename(code, name)
    return code


def _without_our_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames
