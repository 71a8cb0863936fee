"""How a file lays out its records. Names mislead, and standard input has none, so the content decides."""

from __future__ import annotations

import re
from enum import Enum, auto

_INDENTED_OBJECT = re.compile(rb'\{\r?\n[ \t]*"')
_OBJECTS_ON_ADJACENT_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")  # never found within one JSON value
_RECORD_KEY = b'"implementations"'


class Layout(Enum):
    ONE_RECORD = auto()
    LINES = auto()
    VALUES = auto()  # objects and arrays of them, one after another


def layout_of(head: bytes, name: str, *, is_whole: bool) -> Layout:
    """Good JSON Lines read the same as `VALUES`. `LINES` is what confines damage to one line."""
    name = name.lower().removesuffix(".gz")
    first = head.lstrip()[:1]
    if not first and is_whole:
        return Layout.ONE_RECORD
    if _is_json_lines(head, first, name):
        return Layout.LINES
    if is_whole and first != b"[" and (first != b"{" or head.count(_RECORD_KEY) < 2):
        return Layout.ONE_RECORD
    return Layout.VALUES


def _is_json_lines(head: bytes, first: bytes, name: str) -> bool:
    if name.endswith((".jsonl", ".ndjson")):
        return not _INDENTED_OBJECT.search(head)
    if first == b"[" or b"\n" not in head.strip() or _INDENTED_OBJECT.search(head):
        return False
    if _OBJECTS_ON_ADJACENT_LINES.search(head):
        return True
    return not name.endswith(".json") and any(map(_looks_like_a_record, head.split(b"\n")))


def _looks_like_a_record(line: bytes) -> bool:
    return line.startswith(b"{") and line.rstrip().endswith(b"}") and _RECORD_KEY in line
