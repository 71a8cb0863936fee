"""Comparing each row with the `known_failures` in the settings."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace

from failuremap.corpus.settings import KnownFailure
from failuremap.record.findings import Code, Finding, Severity
from failuremap.verifying.rows import Row, Status


def with_known_failures(
    rows: Generator[Row, None, None], known_failures: Mapping[str, KnownFailure], *, strict: bool
) -> Generator[Row, None, None]:
    with closing(rows):
        for row in rows:
            yield _compared(known_failures.get(row.id or ""), row, strict=strict)


def _compared(known: KnownFailure | None, row: Row, *, strict: bool) -> Row:
    """Mark the row as a known failure if every code that fails it is listed, or else add a warning.

    The row's status never changes.
    """
    if known is None or row.status is Status.ERROR:
        return row
    failing = {item.code for item in row.findings if strict or item.severity is Severity.ERROR}
    others = failing - known.codes - {Code.PYTHON_VERSION, Code.INCONCLUSIVE}  # neither fails one by itself
    if row.status is Status.FAILED and not others:
        return replace(row, known_failure=known.reason)
    outcome = f"it fails with {', '.join(sorted(others))}" if others else "it verifies; remove the entry"
    if others == {Code.SANDBOX}:
        outcome = "a run could not be judged, so it may have other faults"
    message = f"known_failures lists it for {', '.join(sorted(known.codes))} ({known.reason}), but {outcome}"
    finding = Finding(Code.KNOWN_FAILURE, message, severity=Severity.WARNING, line=row.origin.line)
    return replace(row, findings=(*row.findings, finding))
