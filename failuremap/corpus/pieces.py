"""The parts that a file is cut into: pieces that may hold a record, and gaps that cannot be read."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from failuremap.record.findings import Code, Finding
from failuremap.record.record import Origin
from failuremap.sizes import MIB

RECORD_KEY = b'"implementations"'  # every record has this key exactly once
_OBJECTS_ON_ADJACENT_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")  # never found within one JSON value
MAX_RECORD_BYTES = 16 * MIB


@dataclass(frozen=True, slots=True)
class Piece:
    """The UTF-8 bytes that should hold one record."""

    origin: Origin
    raw: bytes

    def __reduce__(self) -> tuple[object, ...]:
        return Piece, (self.origin, self.raw)  # as for `Origin`

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.raw.strip(b" \t\r\n")).digest()


@dataclass(frozen=True, slots=True)
class Gap:
    """A part of the input that could not be read as a piece, with the finding that says why.

    `digest` identifies its content, so that two gaps can be compared. It is None if the content is unknown.
    """

    origin: Origin
    finding: Finding
    digest: bytes | None = None

    @classmethod
    def unreadable(cls, origin: Origin, cause: str, digest: bytes | None = None) -> Gap:
        return cls(origin, Finding(Code.UNREADABLE, cause, line=origin.line), digest)


# Given the parts and origin of a piece that is too large for a record, it makes what it can of them.
Salvage = Callable[[Iterable[bytes], Origin], Piece]


class BrokenStreamError(Exception):
    """The rest of the stream cannot be read. The message says why."""


def ending_of(name: str) -> str:
    ending = name.lower().removesuffix(".gz").rpartition(".")[2]
    return {"json": "json", "jsonl": "jsonl", "ndjson": "jsonl"}.get(ending, "")


def is_one_record(content: bytes, name: str) -> bool:
    """Whether the content is a single record. If so, it is not split, and any damage is one finding.

    The name of its file affects only how damage is reported.
    """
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
