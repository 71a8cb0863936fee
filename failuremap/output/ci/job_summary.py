"""The Markdown that GitHub shows on a run's page."""

from __future__ import annotations

from failuremap.model.report import Environment, Summary
from failuremap.output.ci.remarks import Remark
from failuremap.output.escaping import as_markdown_code
from failuremap.output.views.text_report import counted

_MOST_ROWS = 200
_MOST_BYTES = 500_000  # of the 1 MiB that a step may write


class JobSummary:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._rows: list[str] = []
        self._size = self._left_out = 0

    def add(self, remark: Remark) -> None:
        cells = (
            as_markdown_code(remark.subject),
            f"{remark.level}: `{remark.code}`",
            as_markdown_code(remark.place),
            as_markdown_code(remark.text),
        )
        row = f"| {' | '.join(cells)} |"
        self._size += len(row.encode())
        if len(self._rows) < _MOST_ROWS and self._size <= _MOST_BYTES:
            self._rows.append(row)
        else:
            self._left_out += 1

    def markdown(self, summary: Summary, note: str) -> str:
        environment = self._environment
        heading = (
            f"### fmap: {counted(summary.records, 'record')}: {summary.verified:,} verified, "
            f"{summary.failed:,} failed, {counted(summary.errors, 'error')}"
        )
        table = ["| Record | Finding | Place | Detail |", "| --- | --- | --- | --- |", *self._rows]
        paragraphs = [
            heading,
            f"Python {environment.python}, {'confined' if environment.confined else '**UNCONFINED**'}.",
            note,
            "\n".join(table) if self._rows else "",
            f"This table leaves out {counted(self._left_out, 'finding')}." if self._left_out else "",
        ]
        return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)
