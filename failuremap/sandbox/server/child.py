"""The child process of one run: it confines itself, waits for the script, and runs it as Python would."""

from __future__ import annotations

import _signal
import builtins
import marshal
import os
import site
import sys
from _frozen_importlib_external import SourceFileLoader
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from os import _exit, write

from . import exiting, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, TracebackType
    from typing import Any, BinaryIO


# The functions below go on working after a script has patched `builtins`.
globals()["__builtins__"] = dict(vars(builtins))

_ModuleType = type(sys)
_TIDY_MODULES = ("shutil", "pathlib._os", "dbm.dumb", "mailbox")


def child_for(entry: str) -> type[Child]:
    """The class of the guest program "module:Class", or with no entry the one that runs a plain script."""
    if not entry:
        return Child
    module, _, name = entry.partition(":")
    guest: type[Child] = getattr(__import__(f"_fmap.guest.{module}", fromlist=[name]), name)
    return guest


class Parcel:
    """What a guest program is sent for one run: the job's `payload`, and its script's `bytecode`, if any."""

    def __init__(self, received: bytes) -> None:
        self.payload, self._companion, self.bytecode, self._companions_bytecode = marshal.loads(received)

    def companion(self, name: str) -> CodeType:
        """The job's second source, compiled as the file `name`."""
        return _program(self._companion, self._companions_bytecode, name)


class Child:
    """Runs a plain script. A guest program is a subclass that overrides `_prepared`, or else `run`.

    Its module is imported before the process is confined. Its `run` must call `_enter` before all else.
    """

    # Set where a run has no timers. It has the sandbox end the run after so many seconds of processor time.
    alarm: Callable[[float], None] | None = None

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
        self._globals = _arrange(self._path)
        self._booted_as = sys.modules["__main__"]  # kept, so that no child spends time on freeing it

    @classmethod
    def warm_up(cls) -> None:
        """Called once in a server. What the interpreter builds or learns here, no child has to."""
        __import__("json").dumps({"warm": [0, True]}, ensure_ascii=False)  # each script imports it
        compile("0", "", "exec")  # the first builds the types of syntax trees

    def run(self) -> None:
        received = self._enter()
        failure = None
        try:
            sections, names = self._prepared(received), vars(sys.modules["__main__"])
            for code in sections:
                exec(code, names)
        except BaseException as error:
            failure = error.with_traceback(_without_our_frames(error.__traceback__))
        # Reported out here, as the interpreter does it, with no exception being handled.
        status, interrupted = exiting.report(failure), isinstance(failure, KeyboardInterrupt)
        del failure
        if self._forked or interrupted:
            exiting.exit_early(status, interrupted)
        raise SystemExit(status)

    def _prepared(self, received: bytes) -> list[CodeType]:
        """Set up a new `__main__`, and return the code to run in it, in sections."""
        self._new_main()
        sections: list[CodeType] = marshal.loads(received) if received else []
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

    def _private_stdout(self) -> BinaryIO:
        """The run's stdout. From now on, whatever else is written there is dropped."""
        private = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return open(private, "wb")

    def _enter(self) -> bytes:
        """Confine this process, wait for its job, and return what was sent with that."""
        try:
            for step in self._steps:
                step()
            received = self._receive()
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
        return received

    def _receive(self) -> bytes:
        return wire.receive(self._channel)

    def _code(self, bytecode: bytes) -> CodeType:
        if bytecode:
            return _program(b"", bytecode, self._path)
        with open(self._path, "rb", buffering=0) as file:
            source = file.read()
        return compile(source, self._path, "exec", dont_inherit=True)


def _program(source: bytes, bytecode: bytes, name: str) -> CodeType:
    if not bytecode:
        return compile(source, name, "exec", dont_inherit=True)
    code: CodeType = marshal.loads(bytecode)
    _fix_co_filename(code, name)
    return code


def _without_our_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames


def _arrange(path: str) -> dict[str, Any]:
    """Set up this interpreter for the script at `path`, and return the globals that it starts with."""
    site.setquit()
    site.setcopyright()
    site.sethelper()
    for needed_only_to_start in ("LD_LIBRARY_PATH", "LD_BIND_NOW", "MIMALLOC_ARENA_RESERVE"):
        os.environ.pop(needed_only_to_start, None)
    sys.argv[:] = [path]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[:] = [sys.executable, path]
    scratch = os.path.dirname(path)
    for name in [name for name in sys.modules if name.partition(".")[0] == "_fmap"]:
        del sys.modules[name]
    os.chmod, os.utime = _LenientToTheLibrary(os.chmod, scratch), _LenientToTheLibrary(os.utime, scratch)
    names = {"__file__": path, "__builtins__": builtins, "__loader__": SourceFileLoader("__main__", path)}
    if sys.version_info < (3, 15):
        names["__cached__"] = None
    return names


class _LenientToTheLibrary:
    """A wrapper for `os.chmod` or `os.utime` that hides seccomp's refusal from a few library modules.

    Seccomp cannot see paths, so it refuses both calls everywhere. Those modules call them only to tidy up
    after writing a file, so within scratch their error is dropped. Any other caller gets it.

    It is an object because, like the built-in that it replaces, it must not become a method in a class.
    """

    def __init__(self, function: Callable[..., None], scratch: str) -> None:
        self.__name__ = function.__name__
        self._function = function
        self._scratch = scratch + "/"
        for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if function in supporters:
                supporters.add(self)

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> None:
        try:
            self._function(path, *arguments, **options)
        except PermissionError:
            let_off = sys._getframe(1).f_globals.get("__name__") in _TIDY_MODULES
            if not (let_off and os.path.realpath(os.fsdecode(path)).startswith(self._scratch)):
                raise
