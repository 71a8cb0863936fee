"""The report for a person: each record that has a finding, then one line that sums up."""

from __future__ import annotations

import time

from failuremap.model.report import Environment, Row, Status, Summary
from failuremap.output.views.findings import print_findings
from failuremap.output.views.terminal import Terminal

_STYLE = {Status.VERIFIED: "green", Status.FAILED: "bold red", Status.ERROR: "bold magenta"}


class TextWriter:
    def __init__(self, terminal: Terminal, environment: Environment, *, verbose: bool) -> None:
        self._terminal = terminal
        self._environment = environment
        self._verbose = verbose
        self._cached = 0
        self._started = time.monotonic()

    def write(self, row: Row) -> None:
        self._cached += row.cached
        if not (row.findings or self._verbose):
            return
        digest = f"  case digest {row.case_digest}" if self._verbose and row.id else ""
        digest += "  cached" if row.cached else ""
        name = (f"{row.id}  " if row.id else "", "bold")
        with self._terminal:  # one write, so that the progress bar is not drawn in between
            self._terminal.whole(
                (f"{row.status:9}", _STYLE[row.status]), name, str(row.origin), (digest, "dim")
            )
            if row.findings:
                print_findings(self._terminal, row.origin, row.findings)
                self._terminal.line()

    def finish(self, summary: Summary) -> None:
        environment = self._environment
        confinement = ("confined", "dim")
        if not environment.confined:
            confinement = (f"UNCONFINED: only {' and '.join(environment.isolation)}", "bold yellow")
        self._terminal.whole(
            (f"{counted(summary.records, 'record')}: ", "bold"),
            (f"{summary.verified:,} verified", _STYLE[Status.VERIFIED] if summary.verified else ""),
            ", ",
            (f"{summary.failed:,} failed", _STYLE[Status.FAILED] if summary.failed else ""),
            ", ",
            (counted(summary.errors, "error"), _STYLE[Status.ERROR] if summary.errors else ""),
            (f" (Python {environment.python}, ", "dim"),
            confinement,
            (f", {self._cached:,} cached" if self._cached else "", "dim"),
            (f", {time.monotonic() - self._started:.1f} s)", "dim"),
        )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
