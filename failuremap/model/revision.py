"""What became of a record between two versions of a corpus."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.record import Origin


class Revision(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class Section:
    """One part of a difference. Each line starts with `-`, `+`, `~` for changed, `@` or a space."""

    title: str
    lines: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Difference:
    id: str | None
    origin: Origin
    change: Revision
    sections: tuple[Section, ...]


@dataclass(frozen=True, slots=True)
class AllowedRemoval:
    id: str
    origin: Origin
    reason: str
