"""From a record's findings to its status."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from failuremap.model.finding import UNJUDGED, Finding, Severity
from failuremap.model.record import Record, Stage
from failuremap.model.report import CaseDigest, Status
from failuremap.rules.consistency import consistency
from failuremap.rules.digests import case_digest, source_digest


@dataclass(frozen=True, slots=True)
class Inspection:
    """What a record shows before anything runs. A source whose digest does not match is not `runnable`."""

    case_digest: CaseDigest
    findings: tuple[Finding, ...]
    runnable: tuple[Stage, ...]


def inspect(record: Record) -> Inspection:
    digest, about_the_case = case_digest(record)
    about_sources = [source_digest(stage.name, stage.source, stage.sha256) for stage in record.stages]
    return Inspection(
        digest,
        (*filter(None, [about_the_case, *about_sources]), *consistency(record)),
        tuple(stage for stage, finding in zip(record.stages, about_sources, strict=True) if finding is None),
    )


def status(findings: Sequence[Finding], *, strict: bool) -> Status:
    """The status that these findings give. A proved fault wins over whatever could not be judged."""
    codes = {finding.code for finding in findings if strict or finding.severity is Severity.ERROR}
    if codes - UNJUDGED:
        return Status.FAILED
    return Status.ERROR if codes else Status.VERIFIED
