"""Ending a run from inside as Python would, but skipping any clean-up that no script could notice."""

from __future__ import annotations

import _signal
import builtins
import errno
import sys
from _thread import stack_size
from _weakref import ref
from atexit import _run_exitfuncs
from gc import get_objects, unfreeze
from os import _exit, write

from . import wire

# The functions below go on working after a script has patched `builtins`.
globals()["__builtins__"] = dict(vars(builtins))

_PLAIN_TYPES = frozenset([dict, list, tuple, set, frozenset, type(lambda: 0), type(len), type(sys)])
FLUSH_FAILED = 120
_ROOM_FOR_A_THREAD = 16 << 20
_EXHAUSTED_BY_ERRNO = {
    errno.ENOMEM: b"memory",
    errno.EFBIG: b"file-size",
    errno.EMFILE: b"open-files",
    errno.ENOSPC: b"disk",
    errno.EDQUOT: b"quota",
}
_OUT_OF_MEMORY = b"memory".join(wire.EXHAUSTED)  # made now, while there is still memory


def report(failure: BaseException | None) -> int:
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
        sys.excepthook(type(failure), failure, failure.__traceback__)
    except SystemExit as from_the_hook:
        return report(from_the_hook)
    except BaseException:
        return 1
    return 1


def _name_what_ran_out(failure: BaseException) -> None:
    if isinstance(failure, MemoryError):
        write(2, _OUT_OF_MEMORY)
    elif isinstance(failure, OSError) and failure.errno in _EXHAUSTED_BY_ERRNO:
        write(2, _EXHAUSTED_BY_ERRNO[failure.errno].join(wire.EXHAUSTED))
    elif type(failure) is RuntimeError and failure.args == ("can't start new thread",):
        try:
            bytes(stack_size() + _ROOM_FOR_A_THREAD)
        except MemoryError:
            write(2, _OUT_OF_MEMORY)
        else:
            write(2, b"threads".join(wire.EXHAUSTED))


def exit_early(status: int, interrupted: bool) -> None:
    """Join threads, run `atexit`, flush and exit. Returns instead if there is an object to finalise.

    Tearing the interpreter down costs more than all the rest of a run.
    """
    must_tear_down = False
    try:
        threading = sys.modules.get("threading")
        if threading is not None:
            threading._shutdown()
        _run_exitfuncs()
        must_tear_down = not interrupted and _has_finalisers()
        if not must_tear_down and not flush():
            status = FLUSH_FAILED
        if interrupted:
            _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
            _signal.raise_signal(_signal.SIGINT)
    finally:
        if not must_tear_down:
            _exit(status)
    unfreeze()


def _has_finalisers() -> bool:
    """Whether an object of the script's could act as it dies: a file, a generator, a `__del__`."""
    objects = get_objects()  # the server's own are frozen, and not listed
    kinds = set(map(type, objects)) - _PLAIN_TYPES
    if any(hasattr(kind, "__del__") for kind in kinds):
        return True
    callbacks = (item.__callback__ for item in objects if type(item) is ref) if ref in kinds else ()
    return any(getattr(callback, "__module__", None) == "__main__" for callback in callbacks)


def flush() -> bool:
    """Whether the streams could be flushed, both those in use and the original ones."""
    flushed = True
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            flushed = flushed and stream is not sys.stdout and stream is not sys.stderr
    return flushed
