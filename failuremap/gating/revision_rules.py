"""The gate's rules for how a record, or the settings, may change between two commits."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from failuremap.corpus.settings import Settings
from failuremap.gating.record_difference import paired_checks
from failuremap.gating.record_lines import checks
from failuremap.record.digests import SCHEME, CaseDigest, Fingerprint
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import brief, literal
from failuremap.record.record import ORACLE_FIELD, Observation, Record, as_oracle
from failuremap.sandbox.options import RunOptions
from failuremap.sizes import size_text
from failuremap.verifying.consistency import status
from failuremap.verifying.rows import Row

Variants = Mapping[int, Sequence[Observation]]  # the checks that a script makes with each N
_MOST_NAMED = 5
_USUAL = RunOptions()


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


def losses(old: Record, new: Record) -> Iterator[Finding]:
    """A warning for each loss that shows without a run: checks, a stage or the oracle."""
    if lost := [
        before.check for before, after in paired_checks(checks(old), checks(new)) if before and not after
    ]:
        names = ", ".join(map(brief, lost[:_MOST_NAMED])) + (", ..." if len(lost) > _MOST_NAMED else "")
        yield _weakened(f"{len(lost):,} of its {len(checks(old)):,} checks: {names}", "/checks")
    for stage in (stage for stage in old.stages if new.stage(stage.name) is None):
        yield _weakened(f"its stage {brief(stage.name)}", "/implementations")
    if as_oracle(old.get(ORACLE_FIELD)) and not as_oracle(new.get(ORACLE_FIELD)):
        yield _weakened("its oracle", "")


def lost_variants(old: Variants, new: Variants, *, fewer_checks: int) -> Iterator[Finding]:
    """Warnings for variants that are gone, have become copies of another, or have fewer checks.

    `fewer_checks` is how many the recorded variant lost. That is reported elsewhere, so it is discounted.
    """
    if gone := sorted(old.keys() - new.keys()):
        yield _weakened(f"the variant N = {', '.join(map(str, gone))}", "/implementations")
    elif _distinct(new) < _distinct(old):
        what = f"variants: it had {_distinct(old)} with distinct checks, and now has {_distinct(new)}"
        yield _weakened(what, "/implementations")
    if thinner := [n for n in new if n in old and len(old[n]) - len(new[n]) > fewer_checks]:
        yield _weakened(f"checks of the variant N = {', '.join(map(str, thinner))}", "/implementations")


def _distinct(variants: Variants) -> int:
    return len({literal([[item.check, item.expected] for item in made]) for made in variants.values()})


def _weakened(what: str, place: str) -> Finding:
    return Finding(Code.WEAKENED, f"this record has lost {what}", place, severity=Severity.WARNING)


def loosenings(
    old: Settings, new: Settings, removed: Container[str | None], gate_repeat: int
) -> Iterator[str]:
    """A sentence for each. A key that is not set counts as its default, such as `gate_repeat`.

    Retiring a record that this change has `removed` is left out, since the removal is reported.
    """
    if (was := old.timeout or _USUAL.timeout) < (now := new.timeout or _USUAL.timeout):
        yield f"timeout rises from {was:g} s to {now:g} s"
    if (was := old.memory or _USUAL.memory) < (now := new.memory or _USUAL.memory):
        yield f"memory rises from {size_text(was)} to {size_text(now)}"
    for command, usual in (("verify", 1), ("gate", gate_repeat)):
        if (was := old.repeat or usual) > (now := new.repeat or usual):
            yield f"repeat falls from {was} to {now}" + (
                "" if old.repeat and new.repeat else f" for {command}"
            )
            break
    if old.strict and not new.strict:
        yield "strict is turned off, so warnings fail no record"
    for name, known in new.known_failures.items():
        listed = old.known_failures[name].codes if name in old.known_failures else frozenset()
        if added := known.codes - listed:
            yield f"known_failures lets {name} fail with {', '.join(sorted(added))}: {known.reason}"
    for name, reason in new.retired.items():
        if name not in old.retired and name not in removed:
            yield f"retired gains {name}, so a record with that id may be deleted: {reason}"
    for name in old.retired:
        if name not in new.retired:
            yield f"retired loses {name}, so that id may be used again"
