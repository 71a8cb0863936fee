"""Making a record from a case page, if running its scripts confirms the page."""

from __future__ import annotations

from dataclasses import replace

from failuremap.authoring.drafts import Draft, as_claimed
from failuremap.authoring.recording import Attestation, first_runs, verified
from failuremap.record.digests import source_mismatches
from failuremap.record.findings import Code
from failuremap.verifying.verifier import Verifier


def import_page(draft: Draft, verifier: Verifier) -> Attestation:
    """Run the page's scripts, and return the record or the findings against it.

    The record keeps the page's tables and exit statuses, so that verifying it tests what the page claims.
    """
    if findings := source_mismatches(draft.data["implementations"]):
        return Attestation.refused(findings)
    runs = first_runs(draft.data, verifier)
    if isinstance(runs, Attestation):
        return runs
    recordings = {name: as_claimed(claims, runs[name]) for name, claims in draft.data["verification"].items()}
    record = {**draft.data, "verified": True, "verification": recordings}
    row = verified(record, verifier)
    # A false table row also makes the record `inconsistent` with the real stdout. Report it only once.
    refuted = {finding.stage for finding in row.findings if finding.code is Code.OBSERVATION}
    kept = (item for item in row.findings if item.code is not Code.INCONSISTENT or item.stage not in refuted)
    return Attestation.of(replace(row, findings=tuple(kept)), record)
