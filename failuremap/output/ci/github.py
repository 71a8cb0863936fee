"""GitHub Actions: the text report for the log, then annotations and a job summary."""

from __future__ import annotations

import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from failuremap.model.finding import Severity
from failuremap.model.report import Environment, Row, Summary
from failuremap.model.revision import AllowedRemoval
from failuremap.output.ci.job_summary import JobSummary
from failuremap.output.ci.remarks import Remark, remarks
from failuremap.output.escaping import inert, no_commands
from failuremap.output.views.terminal import Terminal
from failuremap.output.views.text_report import TextWriter, counted

_MOST_ANNOTATIONS = 10  # of each level; GitHub drops a step's further ones
_IN_DATA = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_DATA = str.maketrans(_IN_DATA)
_PROPERTY = str.maketrans(_IN_DATA | {":": "%3A", ",": "%2C"})


class GitHubWriter:
    def __init__(
        self, stream: TextIO, environment: Environment, *, verbose: bool, allowed: Sequence[AllowedRemoval]
    ) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # as the runner reads it
        self._stream = stream
        self._log = TextWriter(Terminal(stream), environment, verbose=verbose, allowed=allowed)
        self._summary = JobSummary(environment, allowed)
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
    properties["title"] = f"{remark.subject}: {remark.code}"
    listed = ",".join(
        f"{name}={inert(str(value).translate(_PROPERTY))}" for name, value in properties.items()
    )
    text = remark.text if remark.file and remark.line else f"{remark.place}: {remark.text}"
    return "::" + no_commands(f"{remark.level} {listed}::{text.translate(_DATA)}\n")
