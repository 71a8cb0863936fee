"""How an instance sends to its worker, and through it talks to the other side of a pair."""

from __future__ import annotations

import os
import sys
from os import lseek, pread, read, write
from time import monotonic, sleep

from . import worker_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_send = sys.modules["_eryx"]._eryx_report_output
_LARGEST_WRITE = 1 << 20
_EAGER_SECONDS = 0.0005  # most answers come sooner than the shortest sleep ends
_LONGEST_PAUSE = 0.05


def note(kind: bytes, argument: bytes = b"") -> None:
    _send(worker_notes.NOTE_STREAM, kind + argument)


def open_link() -> int:
    """A descriptor on which `os.read` and `os.write` act as on a socket to the other side.

    The engine gives an instance no call that waits for the host, so it watches a file that the host adds to.
    """
    link = os.open(f"{worker_notes.MAILBOX_FOLDER}/{worker_notes.INBOX}", os.O_RDONLY)

    def read_or_wait(descriptor: int, size: int, /) -> bytes:
        return _received(link, size) if descriptor == link else read(descriptor, size)

    def write_or_send(descriptor: int, data: Any, /) -> int:
        if descriptor != link:
            return write(descriptor, data)
        part = bytes(data[:_LARGEST_WRITE])
        _send(worker_notes.LINK_STREAM, part)
        return len(part)

    vars(os).update(read=read_or_wait, write=write_or_send)
    return link


def _received(inbox: int, size: int) -> bytes:
    start = monotonic()
    while not (data := _more_of(inbox, size)):
        if (waited := monotonic() - start) > _EAGER_SECONDS:
            if os.path.exists(f"{worker_notes.MAILBOX_FOLDER}/{worker_notes.HUNG_UP}"):
                return _more_of(inbox, size)
            sleep(min(waited / 8, _LONGEST_PAUSE))
    return data


def _more_of(inbox: int, size: int) -> bytes:
    """Read what is new in the inbox. It uses `pread`, since `read` sees no more once it has met the end."""
    data = pread(inbox, size, lseek(inbox, 0, os.SEEK_CUR))
    lseek(inbox, len(data), os.SEEK_CUR)
    return data
