"""Reading one JSON object of any size, a member or an item of a list at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from failuremap.model.options import MIB, size_text

LARGEST_VALUE = 64 * MIB
_CHUNK = MIB
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_OF_A_NUMBER = re.compile(r"[0-9.eE+-]*")
_DECODER = json.JSONDecoder()


class UnreadableError(Exception):
    """The text is not JSON, or a value in it is too large. The message names the line."""


class Members:
    """After each name that `names` gives, call either `value` or `items`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at, self._lines_dropped = stream, "", 0, 0

    def names(self) -> Iterator[str]:
        for _ in self._entries("{", "}"):
            if self._peek() != '"':
                raise self._not_json("expecting a name in double quotes")
            name = self.value()
            self._take(":")
            yield name
        if self._peek():
            raise self._not_json("more follows it")

    def is_at_a_list(self) -> bool:
        return self._peek() == "["

    def items(self) -> Iterator[Any]:
        return (self.value() for _ in self._entries("[", "]"))

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    self._at = error.pos
                    raise self._not_json(error.msg.lower().removesuffix(" at")) from None
            except (ValueError, RecursionError) as error:
                raise self._not_json(str(error)) from None
            else:
                # A number that the end of a chunk has cut looks whole.
                if not (_OF_A_NUMBER.fullmatch(self._text, end) and self._read_more()):
                    self._at = end
                    return value

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._not_json(f"expecting {mark!r}")
        self._at += 1

    def _peek(self) -> str:
        """Skip white space, and give the next character; or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        """Double what is held of the current value, and drop what came before it. False at the end."""
        if (held := len(self._text) - self._at) >= LARGEST_VALUE:
            raise UnreadableError(
                f"the value at line {self._line()} is not JSON, or is larger than "
                f"{size_text(LARGEST_VALUE)}, which is the limit"
            )
        if more := self._stream.read(min(max(_CHUNK, held), LARGEST_VALUE - held)):
            self._lines_dropped = self._line() - 1
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line(self) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at) + 1

    def _not_json(self, cause: str) -> UnreadableError:
        return UnreadableError(f"it is not one JSON value: {cause}, at line {self._line()}")
