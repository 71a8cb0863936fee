"""The result of an audit, which asks whether a record's checks tell a right repair from a wrong one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.record import Origin

AUDIT_REPORT_VERSION = 1


class AuditStatus(StrEnum):
    WEAK = "weak"
    HELD = "held"
    UNKNOWN = "unknown"  # a fault of the record or its oracle prevented the audit
    ERROR = "error"  # a fault of the machine prevented it


class ReferenceKind(StrEnum):
    FIXED = "fixed"
    ORACLE = "oracle"
    SEARCH = "search"  # it passes the checks, but may be wrong


@dataclass(frozen=True, slots=True)
class Survivor:
    """`code` passes every check, yet for `call` it gives `got`, where the program `other` gives `expected`.

    `check` is a line that would close the hole. It is None if `other` was found by search, and may be wrong.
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
    """The result of auditing one record.

    Of its `mutants`, the `killed` failed a check, and the `unproven` passed but were never seen to differ
    from the reference. The rest were proved to differ, and `survivors` has one of them for each hole.
    """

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
