"""Making the command behave on Windows as it does elsewhere."""

from __future__ import annotations

import errno
import io
import os
import sys


def settle_in() -> None:
    if sys.platform != "win32":
        return
    # Else a `git.exe` among the records in the current folder would be run in place of git.
    os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


def is_a_closed_pipe(error: Exception) -> bool:
    """Whether this is Windows' form of `BrokenPipeError`: an `OSError` with `EINVAL`."""
    is_invalid = type(error) is OSError and error.errno == errno.EINVAL and error.filename is None
    return is_invalid and sys.platform == "win32"
