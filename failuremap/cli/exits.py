"""The one place where an exception becomes a message and an exit status."""

from __future__ import annotations

import _thread
import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import click

from failuremap.errors import CANNOT_JUDGE, INTERRUPTED, PIPE_CLOSED, FailureMapError
from failuremap.writing.notices import warn

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class HandlingGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _handled():  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        sys.unraisablehook = _repeat_lost_interrupt
        with _handled():
            return super().invoke(ctx)


@contextmanager
def _handled() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except (click.ClickException, click.exceptions.Exit):
        raise
    except KeyboardInterrupt:
        _stop(INTERRUPTED, "interrupted")
    except BrokenPipeError:
        _stop(PIPE_CLOSED)
    except FailureMapError as error:
        _stop(error.exit_status, str(error))
    except OSError as error:
        if _is_a_closed_pipe(error):
            _stop(PIPE_CLOSED)
        _stop(CANNOT_JUDGE, _with_its_place(error))
    except Exception as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Ctrl-C broke a library midway
            _stop(INTERRUPTED, "interrupted")
        # Uncaught, this would exit 1, which means that a record failed.
        if os.environ.get("FMAP_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _stop(CANNOT_JUDGE, f"internal error: {error!r:.300}; FMAP_DEBUG=1 shows where")


def _is_a_closed_pipe(error: Exception) -> bool:
    """Whether this is Windows' form of `BrokenPipeError`: an `OSError` with `EINVAL`."""
    is_invalid = type(error) is OSError and error.errno == errno.EINVAL and error.filename is None
    return is_invalid and sys.platform == "win32"


def _with_its_place(error: OSError) -> str:
    """Every output puts its name in its errors, so a lack of room that has none is a temporary file's."""
    import tempfile

    folder = tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp"
    if str(error.strerror).startswith("No usable temporary directory"):  # tempfile drops the cause
        try:
            with tempfile.TemporaryFile(buffering=0, dir=folder) as file:
                file.write(b"room")
        except OSError as cause:
            error = cause
    elif error.errno not in _NO_ROOM:
        return str(error)
    elif error.filename is not None:
        return f"cannot write {error.filename}: {error.strerror}"
    return f"cannot write a temporary file in {folder}: {error.strerror}; TMPDIR can name another folder"


def _repeat_lost_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """Send a Ctrl-C again if it landed in a finalizer, where Python would print and drop it.

    It is sent from another thread, since an exception raised in this hook would be dropped too.
    """
    if unraisable.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_thread.interrupt_main, ())
    else:
        sys.__unraisablehook__(unraisable)


def _stop(status: int, message: str = "") -> NoReturn:
    if message:
        with suppress(OSError):
            warn(message)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python flushes again as it exits, and would change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
