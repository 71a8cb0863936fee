"""Whether a file holds one record or many. Its name can matter only to how damage is reported."""

from __future__ import annotations

import re

RECORD_KEY = b'"implementations"'  # a record has it once
_OBJECTS_ON_ADJACENT_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")  # never found within one JSON value


def ending_of(name: str) -> str:
    ending = name.lower().removesuffix(".gz").rpartition(".")[2]
    return {"json": "json", "jsonl": "jsonl", "ndjson": "jsonl"}.get(ending, "")


def is_one_record(content: bytes, name: str) -> bool:
    """Such a file needs no splitting, and gets one finding however it is damaged."""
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
