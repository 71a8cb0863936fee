"""Findings for a person: where, why, and recorded beside observed.

What changed in a record, for a person.

The report for a person: each record that has a finding, then one line that sums up.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.text import Text

from failuremap.record.findings import REMEDIES, Code, Finding, Severity
from failuremap.record.record import Origin
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.diff_lines import DiffRoom, lines_of
from failuremap.verifying.rows import AllowedRemoval, Difference, Revision, Row, Status, Summary
from failuremap.writing.messages import counted
from failuremap.writing.terminal import Terminal, styled, table


def print_findings(terminal: Terminal, origin: Origin, findings: Sequence[Finding]) -> None:
    for (code, _), group in groupby(findings, lambda finding: (finding.code, finding.stage)):
        alike = list(group)
        if code is Code.OBSERVATION or (code is Code.INCONCLUSIVE and alike[0].check is not None):
            _heading(terminal, origin, alike[0])
            _side_by_side(terminal, alike)
            continue
        for finding in alike:
            _heading(terminal, origin, finding)
            if finding.recorded is None:
                stage = f"{finding.stage}: " if finding.stage else ""
                terminal.folded(styled(stage, finding.message), indent=4)
            else:
                _side_by_side(terminal, [finding])
    if any(finding.code is Code.INCONCLUSIVE for finding in findings):
        terminal.folded(styled((REMEDIES[Code.INCONCLUSIVE], "dim")), indent=2)


def _heading(terminal: Terminal, origin: Origin, finding: Finding) -> None:
    is_warning = finding.severity is Severity.WARNING
    code = (f"{finding.code} (warning)", "yellow") if is_warning else (finding.code, "red")
    place = f"  {origin.file}:{finding.line}"
    if len(code[0] + place + finding.pointer) + 4 <= terminal.width:
        terminal.whole(code, place, (f"  {finding.pointer}".rstrip(), "dim"), indent=2)
        return
    terminal.whole(code, place, indent=2)
    if finding.pointer:
        terminal.whole((finding.pointer, "dim"), indent=4)


def _side_by_side(terminal: Terminal, findings: Sequence[Finding]) -> None:
    values = table(f"In {styled(findings[0].stage or '')}", "Recorded", "Observed", "Line")
    for finding in findings:
        field = finding.pointer.rpartition("/")[2]
        if finding.check is None:
            subject = styled(field)
        else:
            names_another_field = field in ("check", "expected", "passed")
            subject = styled(finding.check, (f" ({field})" if names_another_field else "", "dim"))
        recorded, observed = styled((finding.recorded or "", "cyan")), styled((finding.observed or "", "red"))
        values.add_row(subject, recorded, observed, styled((str(finding.line), "dim")))
    terminal.indented(values, 4)


_STYLES = {"  -": "red", "  +": "green", "  ~": "yellow", "  @": "dim", "   ": ""}


def print_difference(terminal: Terminal, difference: Difference) -> None:
    name = (f"{difference.id}  " if difference.id else "", "bold")
    terminal.whole((f"{difference.change:9}", "bold cyan"), name, str(difference.origin))
    print_diff_lines(terminal, lines_of(difference.sections))
    terminal.line()


def print_diff_lines(terminal: Terminal, lines: Iterable[str]) -> None:
    """Print the lines of a diff in colour. They must already be escaped, as `lines_of` does."""
    if texts := [Text(f"  {line}", _STYLES.get(line[:3], "bold")) for line in lines]:
        terminal.print(Text("\n").join(texts), soft_wrap=True)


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
            self._terminal.whole((f"{Revision.REMOVED:9}", "yellow"), str(removal))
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
