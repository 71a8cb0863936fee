"""Streams whose errors say what was being written. The system's own do not, once a file is open."""

from __future__ import annotations

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


class _NamedFile(io.FileIO):
    """Writes to a descriptor, which it leaves open."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.name = name

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which, with no name, is how Windows tells of a closed pipe
                error.filename = self.name
            raise


def named(stream: io.TextIOWrapper, name: str) -> io.TextIOWrapper:
    """A stream that writes to the same place in the same way, and has this name in its errors."""
    return io.TextIOWrapper(
        io.BufferedWriter(_NamedFile(stream.fileno(), name)),
        stream.encoding,
        stream.errors,
        newline="\n",
        line_buffering=stream.line_buffering or stream.write_through,
    )
