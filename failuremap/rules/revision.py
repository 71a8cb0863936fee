"""The gate's rules for how a record may change between two commits."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.record import stage_names
from failuremap.model.report import CaseDigest, Row
from failuremap.rules.digests import SCHEME, as_written, sealed_part
from failuremap.rules.verdict import status


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Enough of a JSON value to compare it with another version. It need not fit the schema."""

    content: bytes  # a digest of everything but timings
    sealed: bytes  # a digest of what a case digest covers
    sha256: str | None
    scheme: str | None

    @classmethod
    def of(cls, text: str) -> Fingerprint:
        data = json.loads(text, parse_float=_number)
        if not isinstance(data, dict):
            return cls(_digest(data), b"", None, None)
        sha256, scheme = data.get("sha256"), data.get("digest_scheme")
        return cls(
            _digest(_without_timings(data)),
            _digest(sealed_part(data)),
            sha256.lower() if isinstance(sha256, str) else None,
            scheme if isinstance(scheme, str) else None,
        )


def _without_timings(data: dict[str, Any]) -> dict[str, Any]:
    """The record without `elapsed_ms`. One that is not a number stays, as it makes the record malformed."""
    if not isinstance(recordings := data.get("verification"), dict):
        return data
    untimed = {
        name: {key: value for key, value in recordings[name].items() if key != "elapsed_ms"}
        for name in stage_names(recordings, having="stdout")
        if type(recordings[name].get("elapsed_ms")) in (int, float)
    }
    return data | {"verification": recordings | untimed}


def _digest(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()


def _number(text: str) -> float:
    """Parse a JSON float, making a whole one an integer, because jq and Node write `1.0` as `1`."""
    value = float(text)
    return as_written(value) if value.is_integer() else value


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
