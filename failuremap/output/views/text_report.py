"""The report for a person: each record that has a finding, then one line that sums up."""

from __future__ import annotations

import time
from collections.abc import Sequence

from failuremap.model.report import Environment, Row, Status, Summary
from failuremap.model.revision import AllowedRemoval, Revision
from failuremap.output.diffs import DiffRoom, removal_text
from failuremap.output.views.diffs import print_diff_lines
from failuremap.output.views.findings import print_findings
from failuremap.output.views.terminal import Terminal

_BYTES_OF_DIFFS = 500_000
_STYLE = {Status.VERIFIED: "green", Status.FAILED: "bold red", Status.ERROR: "bold magenta"}


class TextWriter:
    def __init__(
        self,
        terminal: Terminal,
        environment: Environment,
        *,
        verbose: bool,
        allowed: Sequence[AllowedRemoval] = (),
    ) -> None:
        self._terminal = terminal
        self._environment = environment
        self._verbose = verbose
        self._allowed = allowed
        self._room = DiffRoom(_BYTES_OF_DIFFS)
        self._pythons: set[str] = set()
        self._cached = 0
        self._started = time.monotonic()

    def write(self, row: Row) -> None:
        self._cached += row.cached
        self._pythons.update(filter(None, [row.python]))
        diff = self._room.fitted(row.diff)
        if not (row.findings or diff or self._verbose):
            return
        digest = f"  case digest {row.case_digest}" if self._verbose and row.id else ""
        digest += "  cached" if row.cached else ""
        digest += f"  Python {row.python}" if row.python else ""
        digest += f"  {row.change}" if row.change in (Revision.NEW, Revision.CHANGED) else ""
        name = (f"{row.id}  " if row.id else "", "bold")
        verdict = (f"{row.status:9}", _STYLE[row.status])
        if row.is_of_the_settings and not row.fails_the_run:
            verdict = ("settings ", "yellow")
        with self._terminal:  # one write, so that the progress bar is not drawn in between
            self._terminal.whole(verdict, name, str(row.origin), (digest, "dim"))
            if row.known_failure is not None:
                self._terminal.whole(("known failure: ", "yellow"), row.known_failure, indent=2)
            print_findings(self._terminal, row.origin, row.findings)
            print_diff_lines(self._terminal, diff)
            if row.findings or diff:
                self._terminal.line()

    def finish(self, summary: Summary) -> None:
        for removal in self._allowed:
            self._terminal.whole((f"{Revision.REMOVED:9}", "yellow"), removal_text(removal))
        if self._room.note:
            self._terminal.whole(self._room.note)
        environment = self._environment
        confinement = ("confined", "dim")
        if not environment.confined:
            confinement = (f"UNCONFINED: only {' and '.join(environment.isolation)}", "bold yellow")
        self._terminal.whole(
            (f"{counted(summary.records, 'record')}: ", "bold"),
            (f"{summary.verified:,} verified", _STYLE[Status.VERIFIED] if summary.verified else ""),
            ", ",
            (f"{summary.failed:,} failed", _STYLE[Status.FAILED] if summary.failed else ""),
            known_failures_note(summary),
            ", ",
            (counted(summary.errors, "error"), _STYLE[Status.ERROR] if summary.errors else ""),
            (settings_note(summary), "bold red" if summary.settings is Status.FAILED else "yellow"),
            (f" (Python {' and '.join(sorted(self._pythons)) or environment.python}, ", "dim"),
            confinement,
            (f", {self._cached:,} cached" if self._cached else "", "dim"),
            (f", {time.monotonic() - self._started:.1f} s)", "dim"),
        )


def known_failures_note(summary: Summary) -> str:
    """The note to put after the count of failures, such as " (1 known)", or an empty string."""
    notes = [
        summary.known_failures and f"{summary.known_failures:,} known",
        summary.stale_known_failures and f"{summary.stale_known_failures:,} listed as known but verified",
    ]
    return f" ({'; '.join(note for note in notes if note)})" if any(notes) else ""


def settings_note(summary: Summary) -> str:
    """The note to put after the counts if a change loosens the settings, or an empty string."""
    if summary.settings is None:
        return ""
    return "; the settings are loosened" + (
        ", which fails under strict" * (summary.settings is Status.FAILED)
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
