"""The report for a person: each record that has a finding, then one line that sums up."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.text import Text

from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import MISSING, counted, shortened
from failuremap.record.record import Origin
from failuremap.sandbox.options import Environment
from failuremap.verifying.rows import Revision, Row, Status, Summary
from failuremap.writing.terminal import Part, Terminal

_DIFF_STYLES = {"  -": "red", "  +": "green", "  ~": "yellow", "  @": "dim", "   ": ""}
_BYTES_OF_DIFFS = 500_000
_STATUS_STYLES = {Status.VERIFIED: "green", Status.FAILED: "bold red", Status.ERROR: "bold magenta"}
_MOST_LINES_OF_A_RECORD = 200
_LONGEST_LINE = 400


class TextWriter:
    def __init__(
        self,
        terminal: Terminal,
        environment: Environment,
        *,
        verbose: bool,
        allowed: Sequence[str] = (),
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
        verdict = (f"{row.status:9}", _STATUS_STYLES[row.status])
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
            self._terminal.whole((f"{Revision.REMOVED:9}", "yellow"), removal)
        if self._room.note:
            self._terminal.whole(self._room.note)
        environment = self._environment
        confinement = ("confined", "dim")
        if not environment.confined:
            confinement = (f"UNCONFINED: only {' and '.join(environment.isolation)}", "bold yellow")
        self._terminal.whole(
            (f"{counted(summary.records, 'record')}: ", "bold"),
            (f"{summary.verified:,} verified", _STATUS_STYLES[Status.VERIFIED] if summary.verified else ""),
            ", ",
            (f"{summary.failed:,} failed", _STATUS_STYLES[Status.FAILED] if summary.failed else ""),
            known_failures_note(summary),
            ", ",
            (counted(summary.errors, "error"), _STATUS_STYLES[Status.ERROR] if summary.errors else ""),
            (settings_note(summary), "bold red" if summary.settings is Status.FAILED else "yellow"),
            (f" (Python {' and '.join(sorted(self._pythons)) or environment.python}, ", "dim"),
            confinement,
            (f", {self._cached:,} cached" if self._cached else "", "dim"),
            (f", {time.monotonic() - self._started:.1f} s)", "dim"),
        )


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
                terminal.folded(stage, finding.message, indent=4)
            else:
                _side_by_side(terminal, [finding])
    if any(finding.code is Code.INCONCLUSIVE for finding in findings):
        terminal.folded((Code.INCONCLUSIVE.remedy, "dim"), indent=2)


def _heading(terminal: Terminal, origin: Origin, finding: Finding) -> None:
    is_warning = finding.severity is Severity.WARNING
    code = (f"{finding.code} (warning)", "yellow") if is_warning else (finding.code, "red")
    place = f"  {origin.file}:{finding.place}"
    if len(code[0] + place + finding.pointer) + 4 <= terminal.width:
        terminal.whole(code, place, (f"  {finding.pointer}".rstrip(), "dim"), indent=2)
        return
    terminal.whole(code, place, indent=2)
    if finding.pointer:
        terminal.whole((finding.pointer, "dim"), indent=4)


def _side_by_side(terminal: Terminal, findings: Sequence[Finding]) -> None:
    rows: list[list[Part | list[Part]]] = []
    for finding in findings:
        field = finding.pointer.rpartition("/")[2]
        subject: list[Part] = [field if finding.check is None else finding.check]
        if finding.check is not None and field in ("check", "expected", "passed"):
            subject.append((f" ({field})", "dim"))
        elif finding.is_of_a_whole_check and repr(MISSING) not in (finding.recorded, finding.observed):
            subject.append((" (position)", "dim"))
        values = (finding.recorded or "", "cyan"), (finding.observed or "", "red")
        rows.append([subject, *values, (finding.place, "dim")])
    terminal.table(
        (f"In {findings[0].stage or ''}", "Recorded", "Observed", "Line"), rows, indent=4, unwrapped=["Line"]
    )


def print_diff_lines(terminal: Terminal, lines: Iterable[str]) -> None:
    """Print the lines of a diff in colour. They must already be escaped."""
    if texts := [Text(f"  {line}", _DIFF_STYLES.get(line[:3], "bold")) for line in lines]:
        terminal.print(Text("\n").join(texts), soft_wrap=True)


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


class DiffRoom:
    """A budget of bytes for the diffs in one report. It counts those that were cut short or left out."""

    def __init__(self, most_bytes: int) -> None:
        self._left = most_bytes
        self._cut = 0

    def fitted(self, lines: Sequence[str]) -> list[str]:
        shown = []
        for line in lines[:_MOST_LINES_OF_A_RECORD]:
            text = shortened(line, _LONGEST_LINE)
            self._left -= len(text.encode()) + 1
            if self._left < 0:
                break
            shown.append(text)
        self._cut += shown != list(lines)
        return (
            [*shown, f"... {len(lines) - len(shown):,} more lines"] if 0 < len(shown) < len(lines) else shown
        )

    @property
    def note(self) -> str:
        return f"Diffs cut short or left out: {self._cut:,}. fmap diff shows them whole." if self._cut else ""
