"""The members of a zip that may hold records. They are read in place, never extracted."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from failuremap.corpus.discovery import has_record_ending, is_hidden
from failuremap.corpus.pieces import Gap
from failuremap.record.record import Origin

# zipfile unpacks the other methods with no bound on the output of one read.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, EOFError, OSError, zlib.error)


def members(stream: io.BufferedReader, source: Origin) -> Iterator[tuple[io.BufferedReader, Origin] | Gap]:
    """An open stream for each zip member that may hold records, or a `Gap` for one that cannot be read.

    Each stream is closed when the next one is requested.
    """
    if source.member is not None:
        yield Gap.unreadable(source, "a zip inside a zip is not read; unpack the outer one")
        return
    if not stream.seekable():
        yield Gap.unreadable(source, "a zip has its index at its end, so it cannot be piped; name the file")
        return
    try:
        archive = zipfile.ZipFile(stream)
    except _DAMAGE as error:
        yield Gap.unreadable(source, f"the zip's index is missing or damaged; it may be cut off ({error})")
        return
    with archive:
        for entry in filter(_is_wanted, archive.infolist()):
            origin = Origin(source.path, entry.filename, packed=True)
            digest = f"{entry.CRC} {entry.file_size}".encode()
            if entry.flag_bits & _ENCRYPTED:
                yield Gap.unreadable(origin, "this member is encrypted", digest)
            elif entry.compress_type not in _BOUNDED_METHODS:
                yield Gap.unreadable(
                    origin, "only stored and deflated members are read; repack the zip", digest
                )
            else:
                yield from _opened(archive, entry, origin)


def _is_wanted(entry: zipfile.ZipInfo) -> bool:
    steps = [step for step in re.split(r"[/\\]", entry.filename) if step not in (".", "..")]
    return has_record_ending(entry.filename) and not any(map(is_hidden, steps))


def _opened(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, origin: Origin
) -> Iterator[tuple[io.BufferedReader, Origin] | Gap]:
    try:
        member: io.BufferedReader = io.BufferedReader(_Member(archive.open(entry)))
        member.peek()
    except _DAMAGE as error:
        yield Gap.unreadable(origin, f"the packed data is damaged: {error}")
        return
    with member:
        yield member, origin


class _Member(io.RawIOBase):
    """A zip member that raises `OSError` for a bad checksum, as other streams do for their faults."""

    def __init__(self, unpacked: IO[bytes]) -> None:
        self._unpacked = unpacked

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._unpacked.read(len(buffer))
        except zipfile.BadZipFile as error:
            raise OSError(str(error)) from None
        buffer[: len(data)] = data
        return len(data)
