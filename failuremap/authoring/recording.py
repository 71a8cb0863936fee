"""What packing and importing share: running a draft's scripts, then verifying what was made of them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from failuremap.corpus.loader import load_content
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import pointer
from failuremap.record.record import MOST_STAGES, Record, Rejected, stage_names
from failuremap.sandbox.jobs import Execution
from failuremap.verifying.consistency import status
from failuremap.verifying.reproduction import as_far_as_it_proves, lack_of_a_result
from failuremap.verifying.rows import Row, Status
from failuremap.verifying.verifier import Verifier


@dataclass(frozen=True, slots=True)
class Attestation:
    """The result of making a record. `record` is set only if it verifies, and it may still have warnings."""

    status: Status
    findings: tuple[Finding, ...]
    record: Mapping[str, Any] | None = None
    advice: tuple[str, ...] = ()  # on grading, which is no part of the verdict
    withheld: tuple[str, ...] = ()

    @classmethod
    def refused(cls, findings: Sequence[Finding]) -> Attestation:
        return cls(status(findings, strict=True), tuple(findings))

    @classmethod
    def of(cls, row: Row, record: Mapping[str, Any]) -> Attestation:
        return cls(row.status, row.findings, record if row.status is Status.VERIFIED else None)


def first_runs(data: Mapping[str, Any], verifier: Verifier) -> dict[str, Execution] | Attestation:
    """A run of each stage, or why some stage gave no result."""
    sources = {}
    for name in stage_names(data["implementations"], having="source")[: MOST_STAGES + 1]:
        try:
            sources[name] = str.encode(data["implementations"][name]["source"])
        except (TypeError, UnicodeEncodeError):
            return Attestation.refused(
                [Finding(Code.SCHEMA, "a source must be text", pointer("implementations", name))]
            )
    runs = dict(zip(sources, verifier.execute(list(sources.values())), strict=True))
    lacks = filter(None, (lack_of_a_result(name, run) for name, run in runs.items()))
    findings = [as_far_as_it_proves(finding, verifier.procedure.runner) for finding in lacks]
    return Attestation.refused(findings) if findings else runs


def as_read(record: Mapping[str, Any]) -> Record | Rejected:
    """Load the record as if from its file, so that the limits on a record apply to it too."""
    return load_content(json.dumps(record, indent=2).encode())


def verified(record: Mapping[str, Any], verifier: Verifier) -> Row:
    (row,) = verifier.rows([as_read(record)])
    return row
