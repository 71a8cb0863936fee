"""The interface that every report format implements, and the loop that feeds it rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from failuremap.model.report import Row, Summary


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
