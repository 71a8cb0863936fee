"""What a corpus may say about how it is to be judged."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from failuremap.model.finding import Code


@dataclass(frozen=True, slots=True)
class KnownFailure:
    codes: frozenset[Code]
    reason: str


@dataclass(frozen=True, slots=True)
class Settings:
    """A corpus's settings, where None means not set.

    `place` names their `file` and its commit, for messages. Paths are relative to the current folder.
    """

    place: str = ""
    file: str = ""
    paths: tuple[str, ...] = ()
    timeout: float | None = None
    memory: int | None = None
    repeat: int | None = None
    strict: bool | None = None
    known_failures: Mapping[str, KnownFailure] = field(default_factory=dict)
    retired: Mapping[str, str] = field(default_factory=dict)
