"""Cutting a stream of many records into pieces, each within the limit on size."""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from failuremap.corpus.cursor import Cursor
from failuremap.corpus.piece import BrokenStreamError, Gap, Piece
from failuremap.model.finding import Code, Finding
from failuremap.model.options import MIB, size_text
from failuremap.model.record import Origin

MAX_RECORD_BYTES = 16 * MIB
_TOO_LARGE = f"a record may be at most {size_text(MAX_RECORD_BYTES)}"
_SEEKING_SECONDS = 15  # of CPU time, to find the end of a record that is too large
_MOST_STRAYS = 1_000  # pieces in a row that are no objects
_UNREAD = "the rest of the file was not read"

_NOT_BLANK = re.compile(rb"[^ \t\r\n]")
_LINE_FEED = re.compile(rb"\n")
_END_OF_ELEMENT = re.compile(rb"[,\]\n]")
_LINE_FEED_BEFORE_OBJECT = re.compile(rb"\n(?=\{|\Z)")


class _GivenUpError(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


class Splitter:
    def __init__(self, chunks: Iterator[bytes], source: Origin) -> None:
        self._cursor = Cursor(chunks)
        self._source = source
        self._count = self._strays = 0

    def lines(self) -> Iterator[Piece | Gap]:
        return self._as_far_as_possible(self._lines())

    def values(self) -> Iterator[Piece | Gap]:
        return self._as_far_as_possible(self._values())

    def _as_far_as_possible(self, pieces: Iterator[Piece | Gap]) -> Iterator[Piece | Gap]:
        try:
            for piece in pieces:
                yield piece
                is_stray = isinstance(piece, Piece) and not piece.raw.lstrip().startswith(b"{")
                self._strays = self._strays + 1 if is_stray else 0
                if self._strays == _MOST_STRAYS:
                    raise BrokenStreamError(f"{_MOST_STRAYS:,} entries in a row are no records; {_UNREAD}")
        except BrokenStreamError as error:
            yield self._fault(str(error))
        except _GivenUpError as error:
            yield error.gap

    def _lines(self) -> Iterator[Piece | Gap]:
        while self._cursor.peek():
            piece = self._take(self._cursor.until(_LINE_FEED))
            self._cursor.step()
            if isinstance(piece, Gap) or piece.raw.strip(b" \t\r"):
                self._count += 1
                yield piece

    def _values(self) -> Iterator[Piece | Gap]:
        cursor = self._cursor
        while True:
            if isinstance(blank := self._take(cursor.until(_NOT_BLANK)), Gap):
                yield blank
            if not cursor.peek():
                return
            if cursor.peek() == b"[":
                yield from self._elements()
                continue
            piece = self._take(self._value() if cursor.peek() == b"{" else self._stray_lines())
            if not (self._count or cursor.peek()):
                piece = replace(piece, origin=replace(piece.origin, index=None))
            self._count += 1
            yield piece

    def _elements(self) -> Iterator[Piece | Gap]:
        cursor = self._cursor
        previous = cursor.step()  # the first byte of whatever came last
        while True:
            if isinstance(blank := self._take(cursor.until(_NOT_BLANK)), Gap):
                yield blank
            byte = cursor.peek()
            if not byte:
                yield self._fault("the text ends inside an array of records; it was probably cut off")
                return
            if cause := _misplaced(previous, byte):
                yield self._fault(cause)
            if byte in b",]":
                previous = cursor.step()
                if byte == b"]":
                    return
                continue
            piece = self._take(self._value() if byte in b'{["' else cursor.until(_END_OF_ELEMENT))
            self._count += 1
            yield piece
            if not cursor.peek() and (isinstance(piece, Gap) or not _is_balanced(piece.raw)):
                return  # the piece's own finding tells of the missing end
            previous = b"{" if byte == b"{" else b"?"

    def _value(self) -> Iterator[bytes]:
        return chain(self._cursor.value(), self._cursor.until(_NOT_BLANK))

    def _stray_lines(self) -> Iterator[bytes]:
        while self._cursor.peek() not in (b"{", b""):
            yield from self._cursor.until(_LINE_FEED_BEFORE_OBJECT)
            yield self._cursor.step()

    def _here(self) -> Origin:
        source = self._source
        return Origin(source.path, source.member, self._count, self._cursor.line, source.packed)

    def _fault(self, cause: str) -> Gap:
        cursor = self._cursor
        origin = replace(self._here(), index=None)
        return Gap.unreadable(origin, f"line {cursor.line}, column {cursor.column}: {cause}")

    def _take(self, parts: Iterator[bytes]) -> Piece | Gap:
        origin, column = self._here(), self._cursor.column
        held, size = [], 0
        for part in parts:
            held.append(part)
            size += len(part)
            if size > MAX_RECORD_BYTES:
                return self._pass_over(chain(held, parts), origin)
        return Piece(origin, b"".join(held), column)

    def _pass_over(self, parts: Iterable[bytes], origin: Origin) -> Gap:
        def too_large(message: str) -> Finding:
            return Finding(Code.TOO_LARGE, message, line=origin.line)

        digest, deadline = hashlib.sha256(), time.thread_time() + _SEEKING_SECONDS
        for part in parts:
            digest.update(part)
            if time.thread_time() > deadline:
                message = f"{_TOO_LARGE}, and this one has no end in sight; {_UNREAD}"
                raise _GivenUpError(Gap(origin, too_large(message)))
        message = _TOO_LARGE
        if origin.index and not self._cursor.peek():
            message += "; this one runs to the end of the file, so a bracket may be missing"
        return Gap(origin, too_large(message), digest.digest())


def _misplaced(previous: bytes, byte: bytes) -> str | None:
    match previous + byte:
        case b",]":
            return "a trailing comma, which JSON does not allow"
        case b",," | b"[,":
            return "a comma with no record before it"
        case b"{{":
            return "a comma is missing between two records"
    return None


def _is_balanced(raw: bytes) -> bool:
    cursor = Cursor(iter([raw, b" "]))
    return raw[:1] == b"{" and len(b"".join(cursor.value())) <= len(raw)
