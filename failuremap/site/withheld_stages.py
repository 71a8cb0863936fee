"""Keeping out of a site the stages that a record says are withheld, and holds all the same."""

from __future__ import annotations

import json
from dataclasses import replace

from failuremap.auditing.audits import Audit
from failuremap.record.record import STAGE_SECTIONS, Record
from failuremap.verifying.rows import Row

_UNTOLD = "this stage is withheld, so only fmap verify gives the details"


def withheld_stages(record: Record) -> frozenset[str]:
    """`broken` and `attempt` are never among them, since they are the case itself."""
    held = {name for section in STAGE_SECTIONS for name in record.data[section]} - {"broken", "attempt"}
    names = held.intersection(record.get("member_only", "stages") or ())
    # A published record may keep a withheld stage's digest, which gives nothing away.
    return frozenset(
        name
        for name in names
        if any(record.get(section, name, key) is not None for section, key in STAGE_SECTIONS.items())
    )


def without_stages(
    names: frozenset[str], row: Row, record: Record, audit: Audit | None
) -> tuple[Row, Record, Audit | None]:
    """All three, with nothing that quotes those stages or tells the repair. The verdict stays."""
    secret = {"repair", "oracle", "harness", "commit_message"}
    data = {key: value for key, value in record.data.items() if key not in secret}
    for section in STAGE_SECTIONS:
        data[section] = {name: stage for name, stage in data[section].items() if name not in names}
    stages = tuple(stage for stage in record.stages if stage.name not in names)
    findings = tuple(
        replace(item, message=_UNTOLD, check=None, recorded=None, observed=None, grids=None)
        if item.stage in names
        else item
        for item in row.findings
    )
    if audit:
        holes = tuple(replace(hole, code="", other="") for hole in audit.survivors)
        audit = replace(audit, survivors=holes, never_run=(), reason=audit.reason and _UNTOLD)
    return (
        replace(row, findings=findings),
        replace(record, stages=stages, data=data, text=json.dumps(data)),
        audit,
    )
