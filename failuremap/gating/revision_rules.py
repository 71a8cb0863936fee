"""The gate's rules for how a record may change between two commits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from failuremap.record.digests import SCHEME, CaseDigest, Fingerprint
from failuremap.record.findings import Code, Finding, Severity
from failuremap.verifying.consistency import status
from failuremap.verifying.rows import Row


def resealing(new: Fingerprint, earlier: Sequence[Fingerprint]) -> Iterator[Finding]:
    """A record that changes gets a new digest, and never one that is harder to check."""
    if any(new.sealed == old.sealed for old in earlier):
        return
    if any(old.scheme and new.scheme not in (old.scheme, SCHEME) for old in earlier):
        message = "digest_scheme was dropped or replaced, so the case digest can no longer be checked"
        yield Finding(Code.CASE_DIGEST, message, "/digest_scheme" if new.scheme else "/sha256")
    elif any(old.sha256 and old.sha256 == new.sha256 for old in earlier):
        message = "the content changed, but sha256 is still the digest of the old content"
        yield Finding(Code.CASE_DIGEST, message, "/sha256")


def as_the_gate_judges(row: Row, further: Sequence[Finding], *, strict: bool) -> Row:
    """The verifier's row, with the gate's `further` findings, and with `fixtures-differ` as an error."""
    findings = [
        replace(finding, severity=Severity.ERROR) if finding.code is Code.FIXTURES_DIFFER else finding
        for finding in row.findings
    ]
    known = {finding.code for finding in findings if finding.severity is Severity.ERROR}
    added = [finding for finding in further if finding.code not in known]
    digest = CaseDigest.MISMATCH if any(item.code is Code.CASE_DIGEST for item in added) else row.case_digest
    every = (*added, *findings)
    return replace(row, findings=every, case_digest=digest, status=status(every, strict=strict))
