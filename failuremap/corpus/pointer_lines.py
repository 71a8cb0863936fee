"""Finding the line and column that a JSON pointer refers to in a record's text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from failuremap.record.findings import Finding

_FILLER = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder(object_pairs_hook=len, parse_float=len)  # only used to skip values
_ID, _START_OF_AN_ESCAPED_I_OR_D = '"id"', "\\u006"
_Place = tuple[int, int | None]  # a line, and a column unless the line starts there


class _Member(NamedTuple):
    start: int  # the offset of its key, or of its value in an array
    value: int


def located(
    findings: Sequence[Finding],
    text: str,
    first_line: int,
    first_column: int = 1,
    *,
    may_repeat: bool = False,
) -> tuple[Finding, ...]:
    """The findings, each with the place of its pointer, or of the nearest parent that exists.

    If keys `may_repeat`, the last of each counts.
    """
    locator = _Locator(text, may_repeat)
    offsets = [locator.offset(finding.pointer) for finding in findings]
    places = _places(offsets, text, first_line, first_column)
    return tuple(
        replace(item, line=places[offset][0], column=places[offset][1])
        for item, offset in zip(findings, offsets, strict=True)
    )


def place_of_id(text: str, first_line: int, first_column: int) -> _Place:
    """Where a record's `id` is. This is asked of every record, so its text is read only if a search fails."""
    is_plain = text.count(_ID) == 1 and _START_OF_AN_ESCAPED_I_OR_D not in text
    offset = text.index(_ID) if is_plain else _Locator(text).offset("/id")
    return _places([offset], text, first_line, first_column)[offset]


def _places(offsets: list[int], text: str, first_line: int, first_column: int) -> dict[int, _Place]:
    places: dict[int, _Place] = {}
    line, start = first_line, 1 - first_column  # where the line starts, which may be before the text
    for before, offset in pairwise([0, *sorted(offsets)]):
        if line_feeds := text.count("\n", before, offset):
            line, start = line + line_feeds, text.rfind("\n", before, offset) + 1
        is_first = start >= 0 and _INDENT.fullmatch(text, start, offset)
        places[offset] = line, None if is_first else offset - start + 1
    return places


class _Locator:
    def __init__(self, text: str, may_repeat: bool = False) -> None:
        self._text, self._may_repeat = text, may_repeat
        self._containers: dict[int, tuple[dict[str, _Member], Iterator[tuple[str, _Member]]]] = {}

    def offset(self, pointer: str) -> int:
        top = self._skip(0)
        here = _Member(top, top)
        for step in pointer.split("/")[1:]:
            member = self._member(here.value, step.replace("~1", "/").replace("~0", "~"))
            if member is None:
                break
            here = member
        return here.start

    def _member(self, container: int, key: str) -> _Member | None:
        """A container is read only as far as is needed."""
        seen, rest = self._containers.setdefault(container, ({}, self._members(container)))
        while (self._may_repeat or key not in seen) and (following := next(rest, None)):
            seen[following[0]] = following[1]
        return seen.get(key)

    def _members(self, container: int) -> Iterator[tuple[str, _Member]]:
        text = self._text
        if not text.startswith(("[", "{"), container):
            return
        start, count = self._skip(container + 1), 0
        while text[start] not in "]}":
            key, value = str(count), start
            if text[container] == "{":
                key, end = _DECODER.raw_decode(text, start)
                value = self._skip(end)
            yield key, _Member(start, value)
            start, count = self._skip(_DECODER.raw_decode(text, value)[1]), count + 1

    def _skip(self, offset: int) -> int:
        filler = _FILLER.match(self._text, offset)
        return filler.end() if filler else offset
