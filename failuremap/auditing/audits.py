"""The result of an audit, which asks whether a record's checks tell a right repair from a wrong one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.grading.reference import ReferenceKind, SourceLine
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import pointer, shortened
from failuremap.record.record import Origin

AUDIT_REPORT_VERSION = 1


class AuditStatus(StrEnum):
    WEAK = "weak"
    HELD = "held"
    UNKNOWN = "unknown"  # a fault of the record or its oracle prevented the audit
    ERROR = "error"  # a fault of the machine prevented it


@dataclass(frozen=True, slots=True)
class Survivor:
    """`code` passes every check, yet for `call` it gives `got`, where the program `other` gives `expected`.

    `check` is code that would close the hole. It is None if `other` was found by search, and may be wrong.
    """

    code: str
    call: str
    expected: str
    got: str
    other: str
    check: str | None


@dataclass(frozen=True, slots=True)
class Audit:
    """The result of auditing one record.

    Of its `mutants`, the `killed` failed a check, and the `unproven` passed those that they were run on, but
    were never seen to differ from the reference. The rest were proved to differ, and `survivors` has one of
    them for each hole.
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


def findings_of(audit: Audit) -> list[Finding]:
    """The gate's findings for an audit: a warning for a hole, or for a record that went unaudited.

    An audit that the machine stopped is an error. Neither may look like one that found nothing.
    """
    if audit.status is AuditStatus.ERROR:
        return [Finding(Code.SANDBOX, f"the audit did not finish: {audit.reason}")]
    if audit.status is AuditStatus.UNKNOWN:
        message = f"it went unaudited, with the status {audit.status}: {audit.reason}"
        return [Finding(Code.UNAUDITED, message, severity=Severity.WARNING)]
    if not audit.survivors:
        return []
    first, more = audit.survivors[0], len(audit.survivors) - 1
    call, got, expected = (shortened(text, 200) for text in (first.call, first.got, first.expected))
    got, expected = (text if text.startswith("raises ") else f"gives {text}" for text in (got, expected))
    if audit.reference is ReferenceKind.SEARCH:
        message = f"two programs pass every check, yet {call} {expected} in one, and {got} in the other"
    else:
        message = f"a wrong repair passes every check: {call} {got}, where the reference {expected}"
    message += f"; fmap audit shows it{f', and {more} more' if more else ''}"
    place = pointer("implementations", "broken", "source")
    return [Finding(Code.WEAK_CHECKS, message, place, severity=Severity.WARNING)]
