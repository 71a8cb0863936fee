"""What a file is cut into."""

from __future__ import annotations

import hashlib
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
    """Stands where no piece could be taken. `digest` tells it from others, where that can be done."""

    origin: Origin
    finding: Finding
    digest: bytes | None = None

    @classmethod
    def unreadable(cls, origin: Origin, cause: str, digest: bytes | None = None) -> Gap:
        return cls(origin, Finding(Code.UNREADABLE, cause, line=origin.line), digest)


class BrokenStreamError(Exception):
    """No more bytes can be had, for the reason given."""
