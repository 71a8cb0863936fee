"""The Markdown that GitHub shows on a run's page."""

from __future__ import annotations

import re
from collections.abc import Sequence

from failuremap.model.report import Environment, Row, Summary
from failuremap.model.revision import AllowedRemoval, Section
from failuremap.output.ci.remarks import Remark, subject
from failuremap.output.diffs import DiffRoom, removal_text
from failuremap.output.escaping import as_markdown_code, inert
from failuremap.output.views.text_report import counted, known_failures_note, settings_note

_MOST_ROWS = 200
_MOST_BYTES = 500_000  # of the 1 MiB that a step may write
_BYTES_OF_DIFFS = 80_000  # the code fences around the diffs can treble this
_MOST_REMOVALS, _LONGEST_REMOVAL = 100, 600


class JobSummary:
    def __init__(self, environment: Environment, allowed: Sequence[AllowedRemoval]) -> None:
        self._allowed = allowed
        self._room = DiffRoom(_BYTES_OF_DIFFS)
        self._diffs: list[str] = []
        self._pythons: set[str] = set()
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

    def add_row(self, row: Row) -> None:
        self._pythons.update(filter(None, [row.python]))
        heading = Section(f"{row.change} {subject(row)}", ())
        if lines := self._room.fitted((heading, *row.diff) if row.diff else ()):
            marked = [line[2:] if line.startswith("  ") else f"# {line}" for line in lines]
            self._diffs.append(_fenced(marked, "diff"))

    def markdown(self, summary: Summary, note: str) -> str:
        environment = self._environment
        heading = (
            f"### fmap: {counted(summary.records, 'record')}: {summary.verified:,} verified, "
            f"{summary.failed:,} failed{known_failures_note(summary)}, {counted(summary.errors, 'error')}"
            f"{settings_note(summary)}"
        )
        table = ["| Record | Finding | Place | Detail |", "| --- | --- | --- | --- |", *self._rows]
        pythons = " and ".join(sorted(self._pythons)) or environment.python
        removals = [inert(removal_text(item))[:_LONGEST_REMOVAL] for item in self._allowed[:_MOST_REMOVALS]]
        unnamed = len(self._allowed) - len(removals)
        paragraphs = [
            heading,
            f"Python {pythons}, {'confined' if environment.confined else '**UNCONFINED**'}.",
            note,
            "\n".join(table) if self._rows else "",
            f"This table leaves out {counted(self._left_out, 'finding')}." if self._left_out else "",
            f"#### Removals that were allowed\n\n{_fenced(removals, 'text')}" if removals else "",
            f"The log names {unnamed:,} more." if unnamed else "",
            "#### Changes" if self._diffs else "",
            *self._diffs,
            self._room.note,
        ]
        return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)


def _fenced(lines: Sequence[str], language: str) -> str:
    """The lines as a Markdown code block, with a fence longer than any run of backticks in them."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
