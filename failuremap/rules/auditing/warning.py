"""An audit as the gate reports it."""

from __future__ import annotations

from failuremap.model.audit import Audit, AuditStatus, ReferenceKind
from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.values import pointer, shortened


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
