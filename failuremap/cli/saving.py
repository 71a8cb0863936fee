"""Writing a record that has just been made, or saying why there is none."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, say, warn, warn_if_unconfined
from failuremap.corpus.loader import lone_record
from failuremap.model.draft import Draft
from failuremap.model.errors import InputError
from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.report import Environment, Status
from failuremap.output.destination import destination, is_at_stake, refuse_to_replace
from failuremap.output.escaping import json_text
from failuremap.workflows.recording import Attestation


def record_to_replace(
    output: str, draft: Draft, is_own: Callable[[Mapping[str, Any]], bool]
) -> Mapping[str, Any] | None:
    """The record that is at `output`, if any. It must have the draft's id, and `is_own` must accept it."""
    old = lone_record(output) if is_at_stake(output) else None
    if old and (other := old.get("id")) != draft.data.get("id"):
        raise InputError(f"{output} holds another record, {other!s:.100}, which would be lost")
    command = str(click.get_current_context().command.name)
    refuse_to_replace(output, command, lambda _: old is not None and is_own(old), draft.inputs)
    return old


def save(make: Callable[[], Attestation], draft: Draft, environment: Environment, output: str) -> None:
    """Call `make`, and write its record to `output`, or print the findings and exit if there is none.

    An `output` that cannot be written is refused first, before `make` runs any script.
    """
    warn_if_unconfined(environment)
    with destination(output) as stream:
        attestation = make()
        for line in dict.fromkeys(_described(finding, draft) for finding in attestation.findings):
            warn(line)
        for line in attestation.advice:
            warn(f"{draft.places['']}: {line}")
        if attestation.record is None:
            warn(f"{output} was not written")
            sys.exit(CANNOT_JUDGE if attestation.status is Status.ERROR else FAILED)
        stream.write(json_text(attestation.record, indent=2) + "\n")
    if stream is not sys.stdout:
        record = attestation.record
        stages = ", ".join(record["implementations"])
        say(f"wrote {output}: {record['id']} verifies, with the stages {stages}")
        if attestation.withheld:
            say(f"withheld: {', '.join(attestation.withheld)}")


def _described(finding: Finding, draft: Draft) -> str:
    level = " (warning)" if finding.severity is Severity.WARNING else ""
    field = f" at {finding.pointer}" if finding.code is Code.SCHEMA and finding.pointer else ""
    return f"{draft.place_of(finding)}: {finding.code}{level}{field}: {finding.message}"
