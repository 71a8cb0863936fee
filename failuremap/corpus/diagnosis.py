"""The likely reason why a text is not JSON."""

from __future__ import annotations

import json
import re

_CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7})(\s|$)", re.MULTILINE)
_CUT_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")
_SIGNATURES = (
    (257, b"ustar", "a tar archive"),
    (0, b"\x1f\x8b", "gzip data within packed data"),
    (0, b"PK\x03\x04", "a zip within packed data"),
    (0, b"BZh", "bzip2 data"),
    (0, b"\xfd7zXZ", "xz data"),
    (0, b"\x28\xb5\x2f\xfd", "Zstandard data"),
    (0, b"7z\xbc\xaf", "a 7-Zip archive"),
)


def other_format(raw: bytes) -> str | None:
    for offset, signature, name in _SIGNATURES:
        if raw.startswith(signature, offset) and not raw.startswith(b"{"):
            return f"this is {name}, which is not read; unpack it first"
    return None


def likely_cause(error: json.JSONDecodeError) -> str:
    text, rest = error.doc.strip(), error.doc[error.pos :]
    if not text:
        return "the file is empty"
    if text.startswith("version https://git-lfs"):
        return "this is a Git LFS pointer, not the record; run `git lfs pull`"
    if _CONFLICT_MARKER.search(text):
        return "the file holds the markers of an unresolved merge conflict"
    if text.startswith("<"):
        return "this is HTML or XML, not JSON; a download may have saved an error page"
    if text.startswith("```"):
        return "the record is inside a Markdown code fence; remove the fence"
    if "trailing comma" in error.msg or (
        rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(",")
    ):
        return "a trailing comma, which JSON does not allow"
    if error.msg == "Extra data":
        return "more text follows the end of the record"
    if error.msg.startswith("Unterminated") or (error.pos and _CUT_TOKEN.fullmatch(rest)):
        return "the text ends in the middle of the record; it was probably cut off"
    if rest.startswith(("//", "/*", "#")):
        return "a comment, which JSON does not allow"
    if rest.startswith(("'", "\u201c", "\u201d")):
        return "JSON needs plain double quotes"
    if error.msg.startswith("Invalid control"):
        return "a raw line break or control character inside a string, which JSON needs escaped"
    return f"not JSON: {error.msg[0].lower()}{error.msg[1:]}"
