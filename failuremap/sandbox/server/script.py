"""One run, from inside: confine, wait for the script, run it as `__main__`, and end as Python would."""

from __future__ import annotations

import _signal
import builtins
import errno
import marshal
import os
import sys
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from atexit import _run_exitfuncs
from gc import collect, get_objects
from os import _exit, write

from . import surroundings, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

# The functions below go on working after a script has patched `builtins`.
globals()["__builtins__"] = dict(vars(builtins))

_ModuleType = type(sys)
_DIE_SILENTLY = frozenset([dict, list, tuple, set, frozenset, type(lambda: 0), type(len), _ModuleType])
_FLUSH_FAILED = 120
_EXHAUSTED_BY_ERRNO = {
    errno.ENOMEM: b"memory",
    errno.EFBIG: b"file-size",
    errno.EMFILE: b"open-files",
    errno.ENOSPC: b"disk",
    errno.EDQUOT: b"disk",
}
_OUT_OF_MEMORY = b"memory".join(wire.EXHAUSTED)


class Script:
    def __init__(self, steps: list[Callable[[], object]], channel: int, last_fd: int, forked: bool) -> None:
        self._steps = steps
        self._channel = channel
        self._last_fd = last_fd
        self._forked = forked
        self._path = os.path.join(os.getcwd(), wire.SCRIPT_NAME)
        self._globals = surroundings.arrange(self._path)
        self._booted_as = sys.modules["__main__"]  # kept, so that no child spends time on freeing it

    def run(self) -> None:
        bytecode = self._enter()
        sys.modules["__main__"] = _ModuleType("__main__")
        names = vars(sys.modules["__main__"])
        names.update(self._globals)
        if sys.version_info < (3, 14):
            names["__annotations__"] = {}
        failure = None
        try:
            exec(self._code(bytecode), names)
        except BaseException as error:
            failure = error
        del names
        # Reported out here, as the interpreter does it, with no exception being handled.
        status, interrupted = _report(failure), isinstance(failure, KeyboardInterrupt)
        del failure
        if not (self._forked or interrupted):
            raise SystemExit(status)
        try:
            status = status if _finalise() else _FLUSH_FAILED
            if interrupted:
                _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
                _signal.raise_signal(_signal.SIGINT)
        finally:
            _exit(status)

    def _enter(self) -> bytes:
        try:
            for step in self._steps:
                step()
            bytecode = wire.receive(self._channel)
            write(self._channel, b"%d" % os.getpid())
            os.closerange(3, self._last_fd + 1)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
        except BaseException as error:
            write(2, f"{error}\n".encode(errors="replace"))
            _exit(1)
        return bytecode

    def _code(self, bytecode: bytes) -> CodeType:
        if bytecode:
            code: CodeType = marshal.loads(bytecode)
            _fix_co_filename(code, self._path)
            return code
        with open(self._path, "rb", buffering=0) as file:
            source = file.read()
        return compile(source, self._path, "exec", dont_inherit=True)


def _report(failure: BaseException | None) -> int:
    """Print what the interpreter prints for an uncaught exception, and return the exit status."""
    if failure is None:
        return 0
    try:
        if isinstance(failure, SystemExit):
            if failure.code is None or isinstance(failure.code, int):
                return (failure.code or 0) & 0xFF
            print(failure.code, file=sys.stderr or sys.__stderr__)
            return 1
        _name_what_ran_out(failure)
        frames = failure.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(failure), failure.with_traceback(frames), frames)
    except SystemExit as from_the_hook:
        return _report(from_the_hook)
    except BaseException:
        return 1
    return 1


def _name_what_ran_out(failure: BaseException) -> None:
    if isinstance(failure, MemoryError):
        write(2, _OUT_OF_MEMORY)
    elif isinstance(failure, OSError) and failure.errno in _EXHAUSTED_BY_ERRNO:
        write(2, _EXHAUSTED_BY_ERRNO[failure.errno].join(wire.EXHAUSTED))
    elif type(failure) is RuntimeError and failure.args == ("can't start new thread",):
        write(2, b"threads".join(wire.EXHAUSTED))


def _finalise() -> bool:
    """What a script can see of finalisation, in its order, without tearing down every module."""
    threading = sys.modules.get("threading")
    if threading is not None:
        threading._shutdown()
    _run_exitfuncs()
    flushed = _flush()
    if _DIE_SILENTLY.issuperset(map(type, get_objects())):  # the server's own are frozen, and not listed
        return flushed
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.modules.pop("__main__", None)
    collect()
    return _flush() and flushed


def _flush() -> bool:
    """Whether stdout and stderr could be flushed."""
    flushed = True
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            flushed = False
    return flushed
