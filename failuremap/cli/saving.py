"""Writing a record that has just been made, or saying why there is none."""

from __future__ import annotations

import sys
from collections.abc import Callable

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, say, warn, warn_if_unconfined
from failuremap.model.draft import Draft
from failuremap.model.finding import Severity
from failuremap.model.report import Environment, Status
from failuremap.output.destination import destination
from failuremap.output.escaping import json_text
from failuremap.workflows.recording import Outcome


def save(make: Callable[[], Outcome], draft: Draft, environment: Environment, output: str) -> None:
    """A place that cannot be written is refused before `make` runs anything."""
    warn_if_unconfined(environment)
    with destination(output) as stream:
        outcome = make()
        for finding in outcome.findings:
            level = " (warning)" if finding.severity is Severity.WARNING else ""
            field = f" at {finding.pointer}" if finding.code == "schema" and finding.pointer else ""
            warn(f"{draft.place_of(finding)}: {finding.code}{level}{field}: {finding.message}")
        if outcome.record is None:
            warn(f"{output} was not written")
            sys.exit(CANNOT_JUDGE if outcome.status is Status.ERROR else FAILED)
        stream.write(json_text(outcome.record, indent=2) + "\n")
    if stream is not sys.stdout:
        record = outcome.record
        say(f"wrote {output}: {record['id']}, with {', '.join(record['implementations'])}, verified")
