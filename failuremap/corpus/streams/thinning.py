"""Making a line of samples small enough to parse, by leaving out what no grade depends on."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from failuremap.corpus.streams.cursor import Cursor
from failuremap.model.options import MIB

MAX_THINNED_BYTES = 256 * MIB
MAX_STRINGS = 300_000
_KEPT_CHARACTERS = MIB + 1  # so that a reply which is cut is still too large to grade
_LONGEST_CHARACTER = len(r"\ud83d\ude00")
# The odds of each token, and the arguments of a tool call, which a model may nest as it likes.
_UNREAD_KEY = re.compile(rb'"(?:\w*logprobs|input)"')
_QUOTE = re.compile(rb'"')
_START_OF_VALUE = re.compile(rb"[^:\s]")


def thinned(chunks: Iterable[bytes]) -> bytes | None:
    """The JSON with its long strings cut, and null for each member that is never read.

    It is None if that is still too large. What is left out takes no memory.
    """
    held = bytearray()
    for part in _kept(Cursor(iter(chunks))):
        if part is None or len(held) + len(part) > MAX_THINNED_BYTES:
            return None
        held += part
    return bytes(held)


def _kept(cursor: Cursor) -> Iterator[bytes | None]:
    for _ in range(MAX_STRINGS + 1):
        yield from cursor.until(_QUOTE)
        if not cursor.peek():
            return
        yield (string := _cut(cursor.value()))
        if _UNREAD_KEY.fullmatch(string):
            yield from cursor.until(_START_OF_VALUE)
            if cursor.peek() in (b"{", b"["):
                line_feeds = sum(part.count(b"\n") for part in cursor.value())
                yield b"null" + b"\n" * min(line_feeds, MAX_THINNED_BYTES)
    yield None


def _cut(string: Iterable[bytes]) -> bytes:
    head = bytearray()
    for part in string:
        if len(head) <= _LONGEST_CHARACTER * (_KEPT_CHARACTERS + 1):
            head += part
    if len(head) > _KEPT_CHARACTERS:
        for _ in range(_LONGEST_CHARACTER):  # it may end within a character
            with suppress(ValueError):
                return json.dumps(json.loads(head + b'"')[:_KEPT_CHARACTERS]).encode()
            head.pop()
    return bytes(head)
