"""GitHub Actions: the text report for the log, then annotations and a job summary in Markdown."""

from __future__ import annotations

import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from failuremap.record.findings import Severity
from failuremap.record.json_values import counted
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.ci_remarks import Remark, remarks, subject
from failuremap.verifying.reports.text_report import DiffRoom, TextWriter, known_failures_note, settings_note
from failuremap.verifying.rows import Row, Summary
from failuremap.writing.escaping import as_markdown_code, fenced, inert, no_commands
from failuremap.writing.terminal import Terminal

_MOST_ROWS = 200
_MOST_BYTES = 500_000  # of the 1 MiB that a step may write
_BYTES_OF_DIFFS = 80_000  # the code fences around the diffs can treble this
_MOST_REMOVALS, _LONGEST_REMOVAL = 100, 600


_MOST_ANNOTATIONS = 10  # of each level; GitHub drops a step's further ones
_IN_DATA = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_DATA = str.maketrans(_IN_DATA)
_PROPERTY = str.maketrans(_IN_DATA | {":": "%3A", ",": "%2C"})


class GitHubWriter:
    def __init__(
        self, stream: TextIO, environment: Environment, *, verbose: bool, allowed: Sequence[str]
    ) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # as the runner reads it
        self._stream = stream
        self._log = TextWriter(Terminal(stream), environment, verbose=verbose, allowed=allowed)
        self._summary = _JobSummary(environment, allowed)
        self._chosen: dict[Severity, list[tuple[int, Remark]]] = {level: [] for level in Severity}
        self._found = 0

    def write(self, row: Row) -> None:
        """Log the row, and choose annotations: every record's first finding comes before any second one."""
        self._log.write(row)
        self._summary.add_row(row)
        ranks = Counter[Severity]()
        for remark in remarks(row):
            self._summary.add(remark)
            self._found += 1
            ranks[remark.level] += 1
            chosen = self._chosen[remark.level]
            chosen.append((ranks[remark.level], remark))
            chosen.sort(key=lambda ranked: ranked[0])
            del chosen[_MOST_ANNOTATIONS:]

    def finish(self, summary: Summary) -> None:
        annotated = [remark for chosen in self._chosen.values() for _, remark in chosen]
        self._stream.writelines(map(_annotation, annotated))
        note = ""
        if left_out := self._found - len(annotated):
            note = (
                f"{left_out:,} of {counted(self._found, 'finding')} were left out of the annotations, as "
                f"GitHub shows {_MOST_ANNOTATIONS} errors and {_MOST_ANNOTATIONS} warnings a step. "
                "The log has them all."
            )
            self._stream.write(note + "\n")
        self._log.finish(summary)
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(path, "a", encoding="utf-8") as file:
                    file.write(self._summary.markdown(summary, note))
            except OSError as error:  # only warn, so that the report and its exit code still stand
                message = f"fmap: cannot write the job summary to {inert(path)}: {error.strerror}"
                print(no_commands(message), file=sys.stderr)


def _annotation(remark: Remark) -> str:
    properties: dict[str, object] = {}
    if remark.file:
        properties |= {"file": remark.file, "line": remark.line or 1}
        properties |= {"col": remark.column} if remark.column else {}
    properties["title"] = f"{remark.subject}: {remark.code}"
    listed = ",".join(
        f"{name}={inert(str(value).translate(_PROPERTY))}" for name, value in properties.items()
    )
    text = remark.text if remark.file and remark.line else f"{remark.place}: {remark.text}"
    return "::" + no_commands(f"{remark.level} {listed}::{text.translate(_DATA)}\n")


class _JobSummary:
    def __init__(self, environment: Environment, allowed: Sequence[str]) -> None:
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
        heading = f"{row.change} {subject(row)}"
        if lines := self._room.fitted((heading, *row.diff) if row.diff else ()):
            marked = [line[2:] if line.startswith("  ") else f"# {line}" for line in lines]
            self._diffs.append(fenced(marked, "diff"))

    def markdown(self, summary: Summary, note: str) -> str:
        environment = self._environment
        heading = (
            f"### fmap: {counted(summary.records, 'record')}: {summary.verified:,} verified, "
            f"{summary.failed:,} failed{known_failures_note(summary)}, {counted(summary.errors, 'error')}"
            f"{settings_note(summary)}"
        )
        table = ["| Record | Finding | Place | Detail |", "| --- | --- | --- | --- |", *self._rows]
        pythons = " and ".join(sorted(self._pythons)) or environment.python
        removals = [inert(item)[:_LONGEST_REMOVAL] for item in self._allowed[:_MOST_REMOVALS]]
        unnamed = len(self._allowed) - len(removals)
        paragraphs = [
            heading,
            f"Python {pythons}, {'confined' if environment.confined else '**UNCONFINED**'}.",
            note,
            "\n".join(table) if self._rows else "",
            f"This table leaves out {counted(self._left_out, 'finding')}." if self._left_out else "",
            f"#### Removals that were allowed\n\n{fenced(removals, 'text')}" if removals else "",
            f"The log names {unnamed:,} more." if unnamed else "",
            "#### Changes" if self._diffs else "",
            *self._diffs,
            self._room.note,
        ]
        return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)
