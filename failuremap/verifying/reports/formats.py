"""The interface that every report format implements, and the loop that feeds it rows.

The writer of each format of the report. Only the one that is asked for is imported.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol, TextIO

from failuremap.sandbox.options import Environment
from failuremap.verifying.rows import AllowedRemoval, Row, Summary


class ReportWriter(Protocol):
    def write(self, row: Row) -> None: ...

    def finish(self, summary: Summary) -> None: ...


def write_report(rows: Iterable[Row], writer: ReportWriter) -> Summary:
    summary = Summary()
    for row in rows:
        writer.write(row)
        summary = summary.including(row)
    writer.finish(summary)
    return summary


def writer_for(
    form: str,
    stream: TextIO,
    environment: Environment,
    *,
    verbose: bool,
    allowed: Sequence[AllowedRemoval] = (),
) -> ReportWriter:
    """The writer for any format but `text`, whose writer needs a `Terminal` in place of a stream."""
    if form == "junit":
        from failuremap.verifying.reports.junit import JUnitWriter

        return JUnitWriter(stream, environment)
    if form == "sarif":
        from failuremap.verifying.reports.sarif import SarifWriter

        return SarifWriter(stream, environment)
    if form == "github":
        from failuremap.verifying.reports.github import GitHubWriter

        return GitHubWriter(stream, environment, verbose=verbose, allowed=allowed)
    from failuremap.verifying.reports.json_report import JsonLinesWriter, JsonWriter

    return JsonWriter(stream, environment) if form == "json" else JsonLinesWriter(stream)
