"""The digests of a record and its sources, and the fingerprint by which two versions are compared."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import brief, pointer
from failuremap.record.record import Record, stage_names

SCHEME = "fmap-1"
_OWN_PREFIX = "FX-"
_BITS_OF_A_FLOAT = 1024
# `elapsed_ms` is never compared, and the sealed `stdout` already holds the observations.
_UNSEALED = ("elapsed_ms", "observations")


class CaseDigest(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    UNCHECKED = "unchecked"


def source_digest(stage: str, text: str, digest: str) -> Finding | None:
    """A stage's source hashes to the digest recorded beside it."""
    try:
        source = text.encode()
    except UnicodeEncodeError:
        cause = "the source holds a lone surrogate, so it has no UTF-8 form to hash"
    else:
        recorded = digest.lower()
        if (computed := sha256_of(source)) == recorded:
            return None
        cause = (
            _accident(source, recorded) or f"the source does not match its digest (it hashes to {computed})"
        )
    return Finding(Code.SOURCE_DIGEST, cause, pointer("implementations", stage, "sha256"), stage)


def source_mismatches(scripts: Mapping[str, Any]) -> list[Finding]:
    """A finding for each stage whose source does not match its digest, even one with no recording."""
    stages = stage_names(scripts, having="source")
    found = (source_digest(name, scripts[name]["source"], scripts[name]["sha256"]) for name in stages)
    return list(filter(None, found))


def _accident(source: bytes, digest: str) -> str | None:
    """Explain a mismatch that comes only from changed line ends, as editors and git cause. Else None."""
    with_lf = source.replace(b"\r\n", b"\n")
    for original, cause in (
        (with_lf, "the source has CRLF line ends, but the digest is of the text with LF"),
        (
            with_lf.replace(b"\n", b"\r\n"),
            "the source has LF line ends, but the digest is of the text with CRLF",
        ),
        (source + b"\n", "the source has lost its final line end"),
        (source.removesuffix(b"\n"), "the source has gained a final line end"),
    ):
        if sha256_of(original) == digest:
            return cause
    return None


def case_digest(record: Record) -> tuple[CaseDigest, Finding | None]:
    """A record sealed with `fmap-1` hashes to its digest. A publisher's own digest cannot be checked."""
    scheme = record.get("digest_scheme")
    if scheme == SCHEME:
        try:
            computed = seal(record.data)
        except ValueError as error:
            cause = f"the record has no RFC 8785 form, so it cannot be sealed: {brief(str(error), 100)}"
        else:
            if computed == record.data["sha256"].lower():
                return CaseDigest.OK, None
            cause = f"the record was changed after it was sealed; it now hashes to {computed}"
        return CaseDigest.MISMATCH, Finding(Code.CASE_DIGEST, cause, "/sha256")
    if record.id.startswith(_OWN_PREFIX):
        cause = f'a record with an {_OWN_PREFIX} id must have "digest_scheme": "{SCHEME}"'
        return CaseDigest.MISMATCH, Finding(
            Code.CASE_DIGEST, cause, "/digest_scheme" if scheme else "/sha256"
        )
    if scheme is not None:
        cause = f"the digest scheme {brief(scheme)} is unknown, so the case digest was not checked"
        warning = Finding(Code.CASE_DIGEST, cause, "/digest_scheme", severity=Severity.WARNING)
        return CaseDigest.UNCHECKED, warning
    return CaseDigest.UNCHECKED, None


def seal(data: Mapping[str, Any]) -> str:
    """The `fmap-1` digest of a record. Raises `ValueError` for values that RFC 8785 cannot write."""
    import rfc8785

    try:
        return sha256_of(rfc8785.dumps(sealed_part(data)))
    except rfc8785.IntegerDomainError:
        return sha256_of(rfc8785.dumps(_with_large_floats_restored(sealed_part(data))))


def _with_large_floats_restored(value: Any) -> Any:
    """Turn large integers back into the floats that they were, since Node and jq write `1e16` as an integer.

    An integer that no float would be written as is left alone, and sealing then refuses it.
    """
    if isinstance(value, dict):
        return {key: _with_large_floats_restored(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_with_large_floats_restored, value))
    if type(value) is int and value.bit_length() < _BITS_OF_A_FLOAT and as_written(float(value)) == value:
        return float(value)
    return value


def as_written(whole: float) -> int:
    """The integer that JSON tools write for a float with no fraction: its shortest digits, then zeros."""
    from decimal import Decimal

    return int(Decimal(repr(whole)))


def sealed_part(data: Mapping[str, Any]) -> dict[str, Any]:
    sealed = {key: value for key, value in data.items() if key != "sha256"}
    if isinstance(recordings := data.get("verification"), dict):
        sealed["verification"] = recordings | {
            name: {key: value for key, value in recordings[name].items() if key not in _UNSEALED}
            for name in stage_names(recordings, having="stdout")
        }
    return sealed


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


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
