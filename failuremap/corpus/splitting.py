"""Cutting a stream into pieces: JSON Lines, arrays, and records one after another, in any mixture."""

from __future__ import annotations

import codecs
import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from failuremap.corpus.json_cursor import Cursor, in_chunks
from failuremap.corpus.pieces import (
    MAX_RECORD_BYTES,
    RECORD_KEY,
    BrokenStreamError,
    Gap,
    Piece,
    Salvage,
    ending_of,
)
from failuremap.record.findings import Code, Finding
from failuremap.record.record import Origin
from failuremap.sizes import MIB, size_text

_TOO_LARGE = f"a record may be at most {size_text(MAX_RECORD_BYTES)}"
_SEEKING_SECONDS = 15  # of CPU time, to find the end of a record that is too large
_MOST_STRAYS = 1_000  # give up after this many pieces in a row that are not JSON objects
_UNREAD = "the rest of the file was not read"

_NOT_BLANK = re.compile(rb"[^ \t\r\n]")
_LINE_FEED = re.compile(rb"\n")
_END_OF_ELEMENT = re.compile(rb"[,\]\n]")
_LINE_FEED_BEFORE_OBJECT = re.compile(rb"\n(?=\{|\Z)")
_GOES_ON = (b"[", b",", b":")  # only after these can a value continue with a bracket
_NO_ARRAY_OF_RECORDS = re.compile(rb"\[\s*[^\s{]")
_BOM_START = codecs.BOM_UTF8[:1]


class _GivenUpError(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


class Splitter:
    def __init__(self, chunks: Iterator[bytes], source: Origin, salvage: Salvage | None = None) -> None:
        self._salvage = salvage
        self._cursor = Cursor(chunks)
        self._source = source
        self._is_named_jsonl = ending_of(source.member or source.path) == "jsonl"
        self._count = 0

    def pieces(self) -> Iterator[Piece | Gap]:
        strays = 0
        try:
            for piece in self._top_level():
                yield piece
                strays = 0 if isinstance(piece, Piece) and piece.raw.startswith(b"{") else strays + 1
                if strays == _MOST_STRAYS:
                    raise BrokenStreamError(f"{_MOST_STRAYS:,} entries in a row are not records; {_UNREAD}")
        except BrokenStreamError as error:
            yield self._fault(str(error), is_final=True)
        except _GivenUpError as error:
            yield error.gap

    def _top_level(self) -> Iterator[Piece | Gap]:
        cursor = self._cursor
        while True:
            yield from self._blanks()
            if not (byte := cursor.peek()):
                return
            if byte == _BOM_START and cursor.skip(
                codecs.BOM_UTF8
            ):  # each of several joined files may have one
                continue
            if byte not in b"{[":
                is_lined = self._count or self._is_named_jsonl
                piece = self._take(cursor.until(_LINE_FEED) if is_lined else self._stray_lines())
            elif line := self._line_by_itself():
                piece = line
            elif byte == b"[":
                yield from self._elements()
                continue
            else:
                piece = self._object()
            if not (self._count or self._is_named_jsonl or cursor.peek()):
                piece = replace(piece, origin=replace(piece.origin, index=None))
            self._count += 1
            yield piece

    def _line_by_itself(self) -> Piece | Gap | None:
        """Take the current line if it is a line of JSON Lines. Otherwise return None and consume nothing.

        The line's brackets are not matched, so a damaged line is found just as a whole one is.
        """
        cursor, origin = self._cursor, self._here()
        is_array = cursor.peek() == b"["
        line, held, keys = cursor.until(_LINE_FEED), bytearray(), 0
        for part in line:
            keys += (held[-len(RECORD_KEY) + 1 :] + part).count(RECORD_KEY)
            held += part
            if keys > 1 or (is_array and (keys or len(held) > MIB)):
                break
            if len(held) > MAX_RECORD_BYTES:
                return self._too_large(held, line, origin)
        else:
            raw = bytes(held)
            for blank in cursor.until(_NOT_BLANK):
                held += blank
                if len(held) > MAX_RECORD_BYTES:
                    break
            follows = cursor.peek()
            is_last_of_many = not follows and (self._count or not is_array)
            goes_on = raw.rstrip().endswith(_GOES_ON) and not _NO_ARRAY_OF_RECORDS.match(raw)
            if is_last_of_many or (follows in (b"{", b"[", _BOM_START) and not goes_on):
                return Piece(origin, raw)
        cursor.go_back(bytes(held), origin.line, origin.column)
        return None

    def _elements(self) -> Iterator[Piece | Gap]:
        cursor = self._cursor
        previous = cursor.step()  # the first byte of whatever came last
        while True:
            yield from self._blanks()
            if not (byte := cursor.peek()):
                yield self._fault("the text ends inside an array of records; it was probably cut off")
                return
            if cause := _misplaced(previous, byte):
                yield self._fault(cause)
            if byte in b",]":
                previous = cursor.step()
                if byte == b"]":
                    return
                continue
            if byte == b"{":
                piece = self._object()
            else:
                piece = self._take(cursor.value() if byte in b'["' else cursor.until(_END_OF_ELEMENT))
            self._count += 1
            yield piece
            is_whole = byte == b"{" and cursor.closed_an_object
            if not (is_whole or cursor.peek()):
                return  # the piece's own finding will report that the text was cut off
            previous = byte if is_whole else b"?"

    def _object(self) -> Piece | Gap:
        """Take the object that starts here.

        If it never closes, it ends before the next line that starts with `{` at the same indentation.
        """
        cursor, origin = self._cursor, self._here()
        parts, held = chain(cursor.value(), cursor.until(_NOT_BLANK)), bytearray()
        for part in parts:
            held += part
            if len(held) > MAX_RECORD_BYTES:
                break
        if not cursor.closed_an_object:
            if found := re.search(rb"\n[ \t]{%d}\{" % min(origin.column - 1, 1000), held):
                line = origin.line + held.count(b"\n", 0, found.start() + 1)
                cursor.go_back(bytes(held[found.start() + 1 :]), line, 1)
                return Piece(origin, bytes(held[: found.start()]))
            if len(held) <= MAX_RECORD_BYTES and held.count(RECORD_KEY) > 1:
                raise BrokenStreamError(
                    f"the record that starts at line {origin.line}, column {origin.column} lacks a "
                    f"closing bracket or quote; {_UNREAD}"
                )
        if len(held) > MAX_RECORD_BYTES:
            return self._too_large(held, parts, origin)
        return Piece(origin, bytes(held))

    def _blanks(self) -> Iterator[Gap]:
        if self._cursor.peek().isspace() and isinstance(
            blank := self._take(self._cursor.until(_NOT_BLANK)), Gap
        ):
            if not self._count and self._cursor.peek() == b"{":  # the blanks were the first record's
                self._take(self._cursor.value())
            self._count += 1
            yield blank

    def _stray_lines(self) -> Iterator[bytes]:
        while self._cursor.peek() not in (b"{", b""):
            yield from self._cursor.until(_LINE_FEED_BEFORE_OBJECT)
            yield self._cursor.step()

    def _here(self) -> Origin:
        source, cursor = self._source, self._cursor
        return Origin(source.path, source.member, self._count, cursor.line, source.packed, cursor.column)

    def _fault(self, cause: str, *, is_final: bool = False) -> Gap:
        """A `Gap` for a fault at the cursor. `is_final` means that the rest of the file is not read.

        A final gap could hide anything, so it has no digest and never counts as unchanged.
        """
        place = f"line {self._cursor.line}, column {self._cursor.column}"
        digest = None if is_final else cause.encode()
        return Gap.unreadable(replace(self._here(), index=None), f"{place}: {cause}", digest)

    def _take(self, parts: Iterator[bytes]) -> Piece | Gap:
        origin, held = self._here(), bytearray()
        for part in parts:
            held += part
            if len(held) > MAX_RECORD_BYTES:
                return self._too_large(held, parts, origin)
        return Piece(origin, bytes(held))

    def _too_large(self, held: bytearray, rest: Iterator[bytes], origin: Origin) -> Piece | Gap:
        parts = chain(in_chunks(held), rest)
        if self._salvage and held.startswith(b"{"):
            return self._salvage(parts, origin)
        return self._pass_over(parts, origin)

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
