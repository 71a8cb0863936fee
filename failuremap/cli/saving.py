"""Writing a record that has just been made, or saying why there is none."""

from __future__ import annotations

import sys
from collections.abc import Callable

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, say, warn, warn_if_unconfined
from failuremap.corpus.loader import records_at_stake
from failuremap.corpus.parsing import likely_id
from failuremap.model.draft import Draft
from failuremap.model.errors import InputError
from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.report import Environment, Status
from failuremap.output.destination import destination, refuse_to_replace
from failuremap.output.escaping import json_text
from failuremap.workflows.recording import Attestation


def save(make: Callable[[], Attestation], draft: Draft, environment: Environment, output: str) -> None:
    """Call `make`, and write its record to `output`, or print the findings and exit if there is none.

    An `output` that cannot be written is refused first, before `make` runs any script.
    """
    refuse_to_replace(output, draft.inputs)
    if len(at_stake := records_at_stake(output, 2)) > 1:
        raise InputError(f"{output} holds several records, and writing this one would replace them all")
    for other in filter(None, map(likely_id, at_stake)):
        if other != draft.data.get("id"):
            raise InputError(f"{output} holds another record, {other:.100}, which would be lost")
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
        say(
            f"wrote {output}: {record['id']} verifies, with the stages {', '.join(record['implementations'])}"
        )


def _described(finding: Finding, draft: Draft) -> str:
    level = " (warning)" if finding.severity is Severity.WARNING else ""
    field = f" at {finding.pointer}" if finding.code is Code.SCHEMA and finding.pointer else ""
    return f"{draft.place_of(finding)}: {finding.code}{level}{field}: {finding.message}"
