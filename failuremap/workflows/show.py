"""Preparing one record for `fmap show`. Nothing is run."""

from __future__ import annotations

from failuremap.corpus.loader import as_record, validated
from failuremap.corpus.locator import located
from failuremap.corpus.lookup import find_one
from failuremap.corpus.schema import stages_are_well_formed
from failuremap.model.case import Case
from failuremap.model.finding import Finding
from failuremap.model.pairing import changes
from failuremap.model.record import Record, Rejected
from failuremap.model.report import CaseDigest
from failuremap.rules.verdict import inspect


def read_case(name: str, records: str | None) -> Case | Rejected:
    """The named record as a case.

    A faulty record is returned with its findings, if its stages can be read.
    """
    document = find_one(name, records)
    if isinstance(document, Rejected):
        return document
    entry = validated(document)
    if isinstance(entry, Record):
        inspection = inspect(entry)
        return as_case(
            entry, inspection.case_digest, located(inspection.findings, entry.text, entry.origin.line)
        )
    if stages_are_well_formed(document.data):
        return as_case(as_record(document), CaseDigest.UNCHECKED, entry.findings)
    return entry


def as_case(record: Record, digest: CaseDigest, findings: tuple[Finding, ...]) -> Case:
    broken, *later = record.stages
    baseline = broken.recording.observations
    changed = {stage.name: changes(baseline, stage.recording.observations) for stage in later}
    return Case(record, changed, digest, findings)
