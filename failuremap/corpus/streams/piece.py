"""The parts that a file is cut into: pieces that may hold a record, and gaps that cannot be read."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from failuremap.model.finding import Code, Finding
from failuremap.model.record import Origin


@dataclass(frozen=True, slots=True)
class Piece:
    """The UTF-8 bytes that should hold one record. They start in `column` of their origin's line."""

    origin: Origin
    raw: bytes
    column: int = 1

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


# Given the parts, origin and column of a piece that is too large for a record, it makes what it can of them.
Salvage = Callable[[Iterable[bytes], Origin, int], Piece]


class BrokenStreamError(Exception):
    """The rest of the stream cannot be read. The message says why."""
