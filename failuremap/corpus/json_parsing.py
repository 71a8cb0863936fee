"""Parsing a record's bytes as JSON within the limits, or saying why they are not JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from failuremap.corpus.pieces import Gap, Piece
from failuremap.corpus.pointer_lines import located
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import MAX_DEPTH, MAX_DIGITS, allow_long_integers, brief, pointer, too_deep
from failuremap.record.record import Origin, Rejected

_TOO_DEEP = f"values are nested more than {MAX_DEPTH} levels deep, which is the limit"
_MOST_QUOTES = 600_000
_MOST_MARKS = {
    "opening brackets": (300_000, (b"[", b"{", rb"\u005b", rb"\u005B", rb"\u007b", rb"\u007B")),
    "quotation marks": (_MOST_QUOTES, (b'"', rb"\u0022")),
    "commas": (2_000_000, (b",", rb"\u002c", rb"\u002C")),
}
_ID_MEMBER = re.compile(rb'"id"\s*:\s*(?:"([\w-]*)")?')
_SOURCE_MEMBER = re.compile(r'"source"\s*:\s*(?=")')
_ESCAPED_I_OR_D = re.compile(rb"\\u006[49]")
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


@dataclass(frozen=True, slots=True)
class Document:
    """Parsed JSON that has not yet been validated against the schema."""

    origin: Origin
    text: str
    data: Any

    @property
    def id(self) -> str | None:
        claimed = self.data.get("id") if isinstance(self.data, dict) else None
        return claimed if isinstance(claimed, str) else None


def parse(piece: Piece | Gap, *, is_a_sample: bool = False) -> Document | Rejected:
    origin = piece.origin
    if isinstance(piece, Gap):
        return Rejected(None, origin, (piece.finding,))
    if excess := (_too_many_in_a_sample if is_a_sample else _too_many_values)(piece.raw):
        return _refuse(origin, Code.TOO_LARGE, excess)
    allow_long_integers()
    try:
        return _parse_text(piece.raw.decode("utf-8", "surrogatepass"), origin)
    except UnicodeDecodeError as error:
        before = piece.raw[: error.start].decode("utf-8", "replace")
        cause = _other_format(piece.raw) or "the bytes are not UTF-8 text; save the file as UTF-8"
        return _unreadable(piece, before, len(before), cause)
    except json.JSONDecodeError as error:
        return _unreadable(piece, error.doc, error.pos, _other_format(piece.raw) or _likely_cause(error))
    except RecursionError:
        return _refuse(origin, Code.TOO_LARGE, _TOO_DEEP)
    except ValueError:
        return _refuse(origin, Code.TOO_LARGE, f"an integer may have at most {MAX_DIGITS:,} digits")


def likely_id(piece: Piece | Gap) -> str | None:
    """The piece's id, at a tenth of the cost of `parse`.

    It always agrees with `parse`, except that it may give an id where `parse` gives none.
    """
    if isinstance(piece, Piece) and not _ESCAPED_I_OR_D.search(piece.raw):
        values: list[bytes] = _ID_MEMBER.findall(piece.raw)
        if len(values) == 1 and values[0]:
            return values[0].decode()
    return parse(piece).id


def likely_sources(piece: Piece | Gap) -> Iterator[str]:
    """The text of each member named `source`, at a small part of the cost of `parse`."""
    text = piece.raw.decode("utf-8", "replace") if isinstance(piece, Piece) else ""
    end = 0
    with suppress(ValueError):
        while member := _SOURCE_MEMBER.search(text, end):
            source, end = _DECODER.raw_decode(text, member.end())
            yield source


class _RepeatedKeyError(Exception):
    pass


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and refuse one that repeats a key.

    Parsers disagree on which value counts, so another tool could show a value that was never verified.
    """
    members = dict(pairs)
    if len(members) != len(pairs):
        raise _RepeatedKeyError
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _refuse(origin: Origin, code: Code, message: str, line: int | None = None) -> Rejected:
    return Rejected(None, origin, (Finding(code, message, line=line or origin.line),))


def _too_many_values(raw: bytes) -> str | None:
    """A message if the bytes may hold too many JSON values, each of which costs far more memory than text.

    Brackets, quotes and commas inside strings count too, because the recorded `stdout` is parsed later.
    """
    excess = _limit_passed(raw)
    return excess and f"a record may hold at most {excess}, counting those within its strings"


def _too_many_in_a_sample(raw: bytes) -> str | None:
    """Like `_too_many_values`, but what the strings hold does not count, since none is parsed as JSON."""
    if not _limit_passed(raw):
        return None
    parts = raw.replace(rb"\\", b"").replace(rb"\"", b"").split(b'"', _MOST_QUOTES + 2)
    excess = _limit_passed(b'""'.join(parts[::2]))
    return excess and f"a line of samples may hold at most {excess}, besides those within its strings"


def _limit_passed(raw: bytes) -> str | None:
    for what, (most, marks) in _MOST_MARKS.items():
        if len(raw) > most and sum(map(raw.count, marks)) > most:
            return f"{most:,} {what}"
    return None


def _parse_text(text: str, origin: Origin) -> Document | Rejected:
    try:
        data = _DECODER.decode(text)
    except _RepeatedKeyError:
        *parents, key = next(_repeated_keys(json.loads(text, object_pairs_hook=tuple)))
        finding = Finding(Code.UNREADABLE, f"the key {brief(key)} appears twice", pointer(*parents, key))
        return Rejected(None, origin, located([finding], text, origin.line, origin.column, may_repeat=True))
    if too_deep(data):
        return _refuse(origin, Code.TOO_LARGE, _TOO_DEEP)
    return Document(origin, text, data)


def _repeated_keys(value: Any) -> Iterator[tuple[str | int, ...]]:
    """The paths of repeated keys, in a value whose objects are tuples of pairs."""
    if isinstance(value, tuple | list):
        seen = set()
        for key, member in value if isinstance(value, tuple) else enumerate(value):
            if key in seen:
                yield (key,)
            seen.add(key)
            yield from ((key, *rest) for rest in _repeated_keys(member))


def _unreadable(piece: Piece, text: str, offset: int, cause: str) -> Rejected:
    lines_down = text.count("\n", 0, offset)
    line = piece.origin.line + lines_down
    column = offset - text.rfind("\n", 0, offset) if lines_down else piece.origin.column + offset
    return _refuse(piece.origin, Code.UNREADABLE, f"line {line}, column {column}: {cause}", line)


def _other_format(raw: bytes) -> str | None:
    for offset, signature, name in _SIGNATURES:
        if raw.startswith(signature, offset) and not raw.startswith(b"{"):
            return f"this is {name}, which is not read; unpack it first"
    return None


def _likely_cause(error: json.JSONDecodeError) -> str:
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
