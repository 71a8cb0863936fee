"""Reading files and archives as a series of pieces, each of which should hold one record.

The members of a zip that may hold records. They are read in place, never extracted.

Reading one file that a person saved, within the limit on a record's size.
"""

from __future__ import annotations

import codecs
import errno
import io
import json
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BufferedIOBase, BufferedReader
from itertools import chain
from typing import IO, Any, cast

from failuremap.corpus.discovery import STDIN, has_record_ending, is_hidden
from failuremap.corpus.splitting import (
    MAX_RECORD_BYTES,
    BrokenStreamError,
    Gap,
    Piece,
    Salvage,
    is_one_record,
)
from failuremap.errors import InputError, RefusedError
from failuremap.record.record import Origin
from failuremap.sizes import size_text

_CHUNK = 1 << 16
HEAD = 1 << 18  # a file below this size is seen whole before it is split
_GZIP = b"\x1f"  # only the first byte: a pipe may not have delivered more, and no JSON starts with it
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def read_pieces(files: Iterable[str], salvage: Salvage | None = None) -> Iterator[Piece | Gap]:
    for path in files:
        try:
            with _open(path) as stream:
                yield from pieces_of(stream, Origin(path), salvage)
        except OSError as error:
            yield Gap.unreadable(Origin(path), _cause(error))


def _open(path: str) -> BufferedReader:
    if path != STDIN:
        return cast(BufferedReader, open(path, "rb", buffering=_CHUNK))
    if sys.__stdin__ is None:
        raise OSError(errno.EBADF, "standard input is closed")
    return open(sys.__stdin__.fileno(), "rb", closefd=False)


def pieces_of(
    stream: BufferedReader, source: Origin, salvage: Salvage | None = None
) -> Iterator[Piece | Gap]:
    """Cut a stream into pieces. A zip or gzip is recognised by its first bytes, not by its name."""
    magic = stream.peek(4)
    if magic.startswith(_ZIP):
        for member in members(stream, source):
            yield from [member] if isinstance(member, Gap) else pieces_of(*member, salvage)
    elif magic.startswith(_GZIP):
        import gzip

        with gzip.GzipFile(fileobj=stream, mode="rb") as unpacked:
            yield from _split(_chunks(unpacked), replace(source, packed=True), salvage)
    else:
        yield from _split(_chunks(stream), source, salvage)


def _split(chunks: Iterator[bytes], source: Origin, salvage: Salvage | None) -> Iterable[Piece | Gap]:
    head, rest = _look_ahead(chunks)
    if (encoding := json.detect_encoding(head)) != "utf-8":
        head, rest = _look_ahead(_as_utf8(chain([head], rest or []), encoding))
    if rest is None and is_one_record(head, source.member or source.path):
        return [Piece(source, head)]
    from failuremap.corpus.splitting import Splitter

    return Splitter(chain([head], rest or []), source, salvage).pieces()


def _look_ahead(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes] | None]:
    """The first `HEAD` bytes or so, and an iterator of the remaining chunks, or None if the stream ended.

    A read error is held back and raised by that iterator, so that the bytes before it are still used.
    """
    head = b""
    try:
        for chunk in chunks:
            head += chunk
            if len(head) >= HEAD:
                return head, chunks
    except BrokenStreamError as error:
        return head, _raising(error)
    return head, None


def _raising(error: BrokenStreamError) -> Iterator[bytes]:
    yield from ()
    raise error


def _chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    try:
        while chunk := stream.read1(_CHUNK):  # `read` would drop what it had unpacked before a fault
            yield chunk
    except EOFError:
        raise BrokenStreamError("the packed data ends early; the file was probably cut off") from None
    except (OSError, zlib.error) as error:
        raise BrokenStreamError(_cause(error)) from None


def _as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    if encoding == "utf-8-sig":  # not decoded here, so that a bad byte spoils only its own record
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogatepass"):
            yield text.encode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise BrokenStreamError(f"the bytes are not {error.encoding.upper()} text: {error.reason}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"cannot be read: {os.strerror(error.errno).lower()}"
    return f"the packed data is damaged: {error}"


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


def read_limited(path: str) -> bytes:
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_RECORD_BYTES:
        raise RefusedError(f"{path}: too large; it may be at most {size_text(MAX_RECORD_BYTES)}")
    return content


def read_text(path: str) -> str:
    content = read_limited(path)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RefusedError(f"{path}:{line}: not {error.encoding.upper()} text; save it as UTF-8") from None
