"""Whether a record's checks tell a right repair from a wrong one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.record import Origin

AUDIT_REPORT_VERSION = 1


class AuditStatus(StrEnum):
    WEAK = "weak"
    HELD = "held"
    UNKNOWN = "unknown"  # the record's doing, or its oracle's
    ERROR = "error"  # the machine's


class ReferenceKind(StrEnum):
    FIXED = "fixed"
    ORACLE = "oracle"
    SEARCH = "search"  # it passes the checks, but may be wrong


@dataclass(frozen=True, slots=True)
class Survivor:
    """`code` passes every check, yet for `call` it gives `got`, where the program `other` gives `expected`.

    `check` is a line that would close the hole. There is none if `other` was found by search.
    """

    code: str
    call: str
    expected: str
    got: str
    other: str
    check: str | None


@dataclass(frozen=True, slots=True)
class SourceLine:
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Audit:
    """Mutants that are neither `killed` nor `unproven` have a call; `survivors` has one for each hole."""

    id: str | None
    origin: Origin
    status: AuditStatus
    reason: str = ""
    reference: ReferenceKind | None = None
    has_valid: bool = False
    mutants: int = 0
    killed: int = 0
    unproven: int = 0
    survivors: tuple[Survivor, ...] = ()
    never_run: tuple[SourceLine, ...] = ()
