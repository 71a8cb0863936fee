"""Finding where a line or a JSON value ends, in a stream of UTF-8 chunks, without parsing it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

# Atomic groups, since possessive ones match wrongly before Python 3.11.5.
_STRING_BODY = rb'[^"\\\n]*+(?>(?:\\[^\n][^"\\\n]*+)*)'
_PLAIN = rb'[^"\[\]{}]*+'
_TOKEN = rb'(?:(?P<open>[\[{]+)|(?P<close>[\]}]+)|(?P<quote>")|\Z)'
_FIRST_TOKEN = re.compile(_TOKEN)
# A JSON string cannot hold a raw line feed. Ending the string at one keeps a missing quote from spoiling
# later lines.
_END_OF_STRING = re.compile(_STRING_BODY + rb'(?:(?P<end>["\n])|(?P<escape>\\)|\Z)')
_CHUNK = 1 << 16  # a match's memory grows with the text that it crosses
_DECODER = json.JSONDecoder()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def _balanced(levels: int) -> bytes:
    """A pattern for text whose brackets pair up, at most `levels` deep. One match spans a typical record."""
    nested = rb"|[\[{]" + _balanced(levels - 1) + rb"[\]}]" if levels else b""
    return b'%s(?>(?:(?:"%s"%s)%s)*)' % (_PLAIN, _STRING_BODY, nested, _PLAIN)


_NEXT_TOKEN = re.compile(_balanced(7) + _TOKEN)


def in_chunks(data: bytes | bytearray) -> Iterator[bytes]:
    return (bytes(data[at : at + _CHUNK]) for at in range(0, len(data), _CHUNK))


class Cursor:
    """A position in a stream. Methods yield the text that they skip in parts, so memory stays bounded."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._at = 0
        self._returned: list[bytes] = []  # chunks that `go_back` put back; the last is read first
        self.closed_an_object = False
        self.line = self.column = 1

    def peek(self) -> bytes:
        """The next byte, or empty bytes at the end of the stream."""
        while self._at == len(self._data):
            if (data := self._returned.pop() if self._returned else next(self._chunks, None)) is None:
                return b""
            self._data, self._at = data, 0
        return self._data[self._at : self._at + 1]

    def step(self) -> bytes:
        return self.peek() and self._advance(self._at + 1)

    def skip(self, expected: bytes) -> bool:
        line, column = self.line, self.column
        found = b"".join(self.step() for _ in expected)
        if found != expected:
            self.go_back(found, line, column)
        return found == expected

    def go_back(self, passed: bytes, line: int, column: int) -> None:
        """Put back `passed`, the bytes that were read last. They started at this line and column."""
        if len(passed) <= self._at:
            self._at -= len(passed)
        else:
            self._returned.append(self._data[self._at :])
            self._returned += reversed([*in_chunks(passed)])
            self._data, self._at = b"", 0
        self.line, self.column = line, column

    def until(self, pattern: re.Pattern[bytes]) -> Iterator[bytes]:
        while self.peek():
            found = pattern.search(self._data, self._at)
            yield self._advance(found.start() if found else len(self._data))
            if found:
                return

    def value(self) -> Iterator[bytes]:
        """Read the object, array or string that starts here. If it never closes, read to the end."""
        if end := self._end_of_valid_json():
            self.closed_an_object = self._data[end - 1] == ord("}")
            yield self._advance(end)
        else:
            yield from self._value_by_brackets()

    def _end_of_valid_json(self) -> int | None:
        """Where the value ends, if it is valid and ends within this chunk. `json` is twice as quick."""
        try:
            return (
                self._at + _DECODER.raw_decode(self._data[self._at : self._at + _CHUNK].decode("latin-1"))[1]
            )
        except (ValueError, RecursionError):
            return None

    def _value_by_brackets(self) -> Iterator[bytes]:
        depth, quoted, overrun = 0, False, 0
        self.closed_an_object = False
        while self.peek():
            data, at = self._data, self._at + overrun
            while at < len(data):
                pattern = _END_OF_STRING if quoted else _NEXT_TOKEN if depth else _FIRST_TOKEN
                token = pattern.match(data, at)
                assert token is not None
                kind, at = token.lastgroup, token.end()
                if kind == "open":
                    depth += len(token[kind])
                elif kind == "close":
                    depth -= len(token[kind])
                elif kind == "escape":
                    at += 1
                elif kind is not None:
                    quoted = not quoted
                if depth <= 0 and not quoted:
                    self.closed_an_object = data[at + depth - 1] == ord("}")
                    yield self._advance(at + depth)
                    return
            overrun = at - len(data)
            yield self._advance(len(data))

    def _advance(self, end: int) -> bytes:
        part = self._data[self._at : end]
        self._at = end
        _, line_feed, last_line = part.rpartition(b"\n")
        if line_feed:
            self.line += part.count(b"\n")
            self.column = 1
        self.column += len(
            last_line if last_line.isascii() else last_line.translate(None, _CONTINUATION_BYTES)
        )
        return part
