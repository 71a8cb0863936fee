"""Telling whether a file holds one record or many. The file's name affects only how damage is reported."""

from __future__ import annotations

import re

RECORD_KEY = b'"implementations"'  # every record has this key exactly once
_OBJECTS_ON_ADJACENT_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")  # never found within one JSON value


def ending_of(name: str) -> str:
    ending = name.lower().removesuffix(".gz").rpartition(".")[2]
    return {"json": "json", "jsonl": "jsonl", "ndjson": "jsonl"}.get(ending, "")


def is_one_record(content: bytes, name: str) -> bool:
    """Whether the content is a single record. If so, it is not split, and any damage is one finding."""
    text, ending = content.strip(), ending_of(name)
    if not text or (ending != "jsonl" and text.startswith(b"<")):
        return True
    if ending == "jsonl" or text.startswith(b"[") or text.count(RECORD_KEY) > 1:
        return False
    if b"\n" not in text:
        return True
    if _OBJECTS_ON_ADJACENT_LINES.search(text):
        return False
    return ending == "json" or not any(
        line.startswith(b"{") and RECORD_KEY in line for line in text.split(b"\n")
    )
