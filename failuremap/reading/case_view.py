"""One case on a terminal, in the order of a published case page."""

from __future__ import annotations

import shlex

from failuremap.reading.case import CHANGE_STYLES, DIGEST_NOTES, STAGE_PROSE, STAGE_TITLES, Case, part_to_read
from failuremap.reading.source_view import print_diff, print_source
from failuremap.record.check_pairs import keyed
from failuremap.record.findings import Code
from failuremap.record.json_values import brief, literal
from failuremap.record.record import DEFAULT_TARGETS, Record, Stage
from failuremap.verifying.reports.text_report import print_findings
from failuremap.writing.escaping import inert_lines
from failuremap.writing.terminal import Part, Terminal

_LONGEST_VALUE = 400


class CasePage:
    def __init__(self, terminal: Terminal, case: Case, *, full: bool) -> None:
        self._terminal = terminal
        self._case = case
        self._record = case.record
        self._full = full

    def print(self) -> None:
        record = self._record
        self._header()
        if self._case.findings:
            self._heading("Problems seen without running it")
            print_findings(self._terminal, record.origin, self._case.findings)
        self._section("Root cause", record.get("root_cause"))
        signature = record.get("contract_signature")
        self._section("Contract", signature and f"{record.targets[0]}({signature})", record.get("contract"))
        if record.targets != DEFAULT_TARGETS:
            self._section("To be repaired", ", ".join(record.targets))
        self._section("Why this case matters", record.get("relevance"))
        for number, stage in enumerate(record.stages, 1):
            self._stage(number, stage)
        self._section("Withheld by the publisher", *_withheld(record))
        self._section("Scope", *map(record.get, ("limitations", "method", "variant_policy")))
        self._provenance()

    def _header(self) -> None:
        terminal, record = self._terminal, self._record
        tags = _joined(" / ", record.get("category"), record.get("provenance", "split"))
        terminal.folded((record.id, "bold cyan"), f" / {tags}" if tags else "")
        self._paragraphs(record.get("title"), style="bold", indent=0)
        self._paragraphs(record.get("abstract"), indent=0)
        terminal.line()
        variant = _labelled("Variant {}", record.get("variant"))
        checks = _labelled("{} checks per implementation", record.get("checks"))
        self._paragraphs(_joined(", ", variant, checks), indent=0)
        terminal.folded(("Values are as recorded: nothing was run. To check them:", "yellow"))
        terminal.whole(f"fmap verify {shlex.quote(record.origin.path)}", indent=2)

    def _stage(self, number: int, stage: Stage) -> None:
        terminal, recording = self._terminal, stage.recording
        title = STAGE_TITLES.get(stage.name, "A further stage")
        failing = sum(not observation.passed for observation in recording.observations)
        self._heading(f"{number} / {title} ({stage.name})")
        if stage.name in STAGE_PROSE:
            self._paragraphs(self._record.get(STAGE_PROSE[stage.name]))
        self._paragraphs(
            f"Exit {recording.exit_code}; {failing} of {len(recording.observations)} checks fail."
        )
        terminal.line()
        first, own = (part_to_read(self._record, item) for item in (self._record.stages[0], stage))
        if stage.name in self._case.changes:
            terminal.whole((f"From broken to {stage.name}", "bold"), indent=2)
            print_diff(terminal, first, own)
            terminal.line()
        if self._full or own == stage.source:
            print_source(terminal, stage.source, full=self._full)
        else:
            print_source(terminal, own, full=True)
            terminal.folded(
                ("... the rest of the project, and its tests, are folded; --full shows them", "dim italic"),
                indent=2,
            )
        terminal.line()
        self._checks(stage)
        terminal.line()
        self._changes(stage)
        terminal.whole((f"SHA-256 {stage.sha256}", "dim"), indent=2)
        if any(item.code is Code.SOURCE_DIGEST and item.stage == stage.name for item in self._case.findings):
            self._paragraphs("It does not match the source.", style="red")

    def _checks(self, stage: Stage) -> None:
        rows: list[list[Part]] = []
        calls = self._case.calls if stage is self._record.stages[0] else {}  # the stages share them
        for key, (check, actual, expected, passed) in keyed(stage.recording.observations).items():
            values = (
                literal(item) if self._full else brief(item, _LONGEST_VALUE) for item in (actual, expected)
            )
            rows.append([check, *values, ("Passed", "green") if passed else ("Failed", "red")])
            if key in calls:  # a column of its own would leave no room for the values
                rows.append([(f"  {calls[key]}", "dim"), "", "", ""])
        headings = ["Check", "Actual", "Expected", "Outcome"]
        self._terminal.table(headings, rows, indent=2, unwrapped=["Outcome"])

    def _changes(self, stage: Stage) -> None:
        if stage.name not in self._case.changes:
            return
        pairs = list(zip(stage.recording.observations, self._case.changes[stage.name], strict=True))
        for change, style in CHANGE_STYLES.items():
            labels = [observation.check for observation, found in pairs if found is change]
            heading = (f"{change.capitalize()} ({len(labels)})", style if labels else "")
            self._terminal.folded(heading, f": {'; '.join(labels) or 'none'}", indent=2)
        self._terminal.line()

    def _provenance(self) -> None:
        get = self._record.get
        recorded = _joined(
            " ",
            _labelled("using Python {}", get("provenance", "python")),
            _labelled("at {}", get("provenance", "generated_at")),
        )
        self._section(
            "Provenance",
            _labelled("Created by {}", get("provenance", "created_by")),
            _labelled("Licence: {}", get("provenance", "license")),
            _labelled("Recorded {}", recorded),
            _labelled("Family: {}", get("family")),
            _labelled("Evaluation group: {}", get("evaluation_group")),
            _labelled("Repository: {}", get("provenance", "repository")),
            _labelled("Commit: {}", get("provenance", "commit")),
            _labelled("Derived from {}", get("provenance", "derived_from")),
            get("provenance", "note"),
        )
        if digest := get("sha256"):
            self._heading("Case digest")
            self._terminal.whole((str(digest), "dim"), indent=2)
            self._paragraphs(DIGEST_NOTES[self._case.case_digest])

    def _heading(self, title: str) -> None:
        self._terminal.line()
        self._terminal.folded((title, "bold cyan"))

    def _section(self, title: str, *paragraphs: object) -> None:
        if any(paragraphs):
            self._heading(title)
            self._paragraphs(*paragraphs)

    def _paragraphs(self, *paragraphs: object, style: str = "", indent: int = 2) -> None:
        for paragraph in filter(None, paragraphs):
            for line in inert_lines(paragraph):
                self._terminal.folded((line, style), indent=indent)


def _withheld(record: Record) -> list[object]:
    lists = {name: record.get("member_only", name) for name in ("stages", "fields")}
    return [
        record.get("member_only", "note"),
        *(
            f"{name.capitalize()}: {_joined(', ', *items)}"
            for name, items in lists.items()
            if type(items) is list
        ),
    ]


def _labelled(template: str, value: object) -> str:
    return "" if value in (None, "") else template.format(value)


def _joined(separator: str, *parts: object) -> str:
    return separator.join(str(part) for part in parts if part)
