"""Reading files: as a series of pieces, each of which should hold one record, or whole within a limit."""

from __future__ import annotations

import codecs
import errno
import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BufferedIOBase, BufferedReader
from itertools import chain
from typing import cast

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.pieces import MAX_RECORD_BYTES, BrokenStreamError, Gap, Piece, Salvage, is_one_record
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


def read_limited(path: str) -> bytes:
    try:
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file:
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
        from failuremap.corpus.zip_members import members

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
