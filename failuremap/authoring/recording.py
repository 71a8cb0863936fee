"""What packing and importing share: running a draft's scripts, verifying the result, and saving it."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from failuremap.authoring.drafts import SURROGATE, Draft
from failuremap.corpus.loader import load_content, lone_record
from failuremap.errors import InputError, RefusedError, UnjudgedError
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import pointer
from failuremap.record.record import MOST_STAGES, Record, Rejected, stage_names
from failuremap.sandbox.jobs import Execution
from failuremap.sandbox.options import Environment
from failuremap.verifying.consistency import status
from failuremap.verifying.reproduction import as_far_as_it_proves, lack_of_a_result
from failuremap.verifying.rows import Row, Status
from failuremap.verifying.verifier import Verifier
from failuremap.writing.destinations import destination, is_at_stake, refuse_to_replace
from failuremap.writing.escaping import json_text
from failuremap.writing.notices import say, warn, warn_if_unconfined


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
        source = data["implementations"][name]["source"]
        if not isinstance(source, str) or SURROGATE.search(source):
            place = pointer("implementations", name)
            return Attestation.refused([Finding(Code.SCHEMA, "a source must be text", place)])
        sources[name] = source.encode()
    runs = dict(zip(sources, verifier.execute(list(sources.values())), strict=True))
    lacks = filter(None, (lack_of_a_result(name, run) for name, run in runs.items()))
    findings = [as_far_as_it_proves(finding, verifier.sandbox.capabilities) for finding in lacks]
    return Attestation.refused(findings) if findings else runs


def as_read(record: Mapping[str, Any]) -> Record | Rejected:
    """Load the record as if from its file, so that the limits on a record apply to it too."""
    return load_content(json.dumps(record, indent=2).encode())


def verified(record: Mapping[str, Any], verifier: Verifier) -> Row:
    (row,) = verifier.rows([as_read(record)])
    return row


def record_to_replace(
    command: str, output: str, draft: Draft, is_own: Callable[[Mapping[str, Any]], bool]
) -> Mapping[str, Any] | None:
    """The record that is at `output`, if any. It must have the draft's id, and `is_own` must accept it."""
    old = lone_record(output) if is_at_stake(output) else None
    if old and (other := old.get("id")) != draft.data.get("id"):
        raise InputError(f"{output} holds another record, {other!s:.100}, which would be lost")
    refuse_to_replace(output, command, lambda _: old is not None and is_own(old), draft.inputs)
    return old


def save(make: Callable[[], Attestation], draft: Draft, environment: Environment, output: str) -> None:
    """Call `make`, and write its record to `output`, or print the findings and raise if there is none.

    An `output` that cannot be written is refused first, before `make` runs any script.
    """
    warn_if_unconfined(environment)
    with destination(output) as stream:
        attestation = make()
        for line in dict.fromkeys(described(finding, draft) for finding in attestation.findings):
            warn(line)
        for line in attestation.advice:
            warn(f"{draft.places['']}: {line}")
        if attestation.record is None:
            fault = UnjudgedError if attestation.status is Status.ERROR else RefusedError
            raise fault(f"{output} was not written")
        stream.write(json_text(attestation.record, indent=2) + "\n")
    if stream is not sys.stdout:
        record = attestation.record
        stages = ", ".join(record["implementations"])
        say(f"wrote {output}: {record['id']} verifies, with the stages {stages}")
        if attestation.withheld:
            say(f"withheld: {', '.join(attestation.withheld)}")


def described(finding: Finding, draft: Draft) -> str:
    level = " (warning)" if finding.severity is Severity.WARNING else ""
    field = f" at {finding.pointer}" if finding.code is Code.SCHEMA and finding.pointer else ""
    return f"{draft.place_of(finding)}: {finding.code}{level}{field}: {finding.message}"
