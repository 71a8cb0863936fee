"""Audits as text, where each hole is a change to the reference with the call that exposes it, or as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, TextIO

from failuremap.auditing.audits import AUDIT_REPORT_VERSION, Audit, AuditStatus, Survivor
from failuremap.errors import CANNOT_JUDGE, FAILED
from failuremap.grading.reference import ReferenceKind
from failuremap.reading.case import diff_lines
from failuremap.record.json_values import counted, shortened
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.json_report import origin_fields
from failuremap.writing.escaping import inert_lines, json_text

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal


_STYLES = {AuditStatus.WEAK: "bold red", AuditStatus.HELD: "green"}
_OF_A_LINE = {"-": "green", "+": "red"}  # the wrong repair has the lines that are added
_LONGEST_VALUE = 300
_OUTSIDE = "The record has no oracle with valid(), so a call may lie outside the contract."


def exit_status(counts: Counter[AuditStatus], *, strict: bool) -> int:
    if counts[AuditStatus.ERROR]:
        return CANNOT_JUDGE
    return FAILED if strict and counts[AuditStatus.HELD] != counts.total() else 0


def print_audits(terminal: Terminal, audits: Iterable[Audit]) -> Counter[AuditStatus]:
    counts = Counter[AuditStatus]()
    for audit in audits:
        counts[audit.status] += 1
        _print_audit(terminal, audit)
    tally = ", ".join(f"{counts[status]:,} {status}" for status in AuditStatus if counts[status])
    terminal.folded((counted(counts.total(), "record"), "bold"), f": {tally}" if tally else "")
    return counts


def _print_audit(terminal: Terminal, audit: Audit) -> None:
    heading = (
        (audit.status, _STYLES.get(audit.status, "yellow")),
        "  ",
        (audit.id or str(audit.origin), "bold"),
    )
    is_searched = audit.reference is ReferenceKind.SEARCH
    for survivor in audit.survivors:
        claim = (
            "two programs pass every check, and disagree"
            if is_searched
            else "this wrong repair passes every check"
        )
        terminal.folded(*heading, f"  {claim}")
        _print_survivor(terminal, survivor, is_searched=is_searched)
    if not audit.survivors:
        terminal.folded(*heading, f"  {audit.reason or _tally(audit)}")
    elif not audit.has_valid:
        terminal.folded((_OUTSIDE, "dim"), indent=2)
    if audit.survivors and (
        is_searched or (not audit.has_valid and any(hole.check for hole in audit.survivors))
    ):
        terminal.folded(_next_step(audit), indent=2)
    for line in audit.never_run:
        terminal.whole(
            (f"no check runs line {line.line} of {audit.reference}: ", "yellow"), line.text, indent=2
        )
    if audit.survivors:
        terminal.line()


def _next_step(audit: Audit) -> str:
    lacks = [] if audit.has_valid else ["valid(), to say which calls count"]
    lacks += ["a right repair"] if audit.reference is ReferenceKind.SEARCH else []
    return (
        f"Next, write an oracle with {', and '.join(lacks)}. Save it as oracles/{audit.id}.py and audit "
        "again with --oracles oracles/, or as oracle.py in a case folder and audit that with --fix."
    )


def _print_survivor(terminal: Terminal, survivor: Survivor, *, is_searched: bool) -> None:
    for line in diff_lines(survivor.other, survivor.code):
        if line[0] in "-+":
            terminal.whole((line, "yellow" if is_searched else _OF_A_LINE[line[0]]), indent=2)
    got, expected = _verb(survivor.got), _verb(survivor.expected)
    if is_searched:
        contrast = f"{expected} with the lines marked -, but {got} with those marked +"
    else:
        contrast = (
            f"{got}, not {_cut(survivor.expected)}"
            if expected.startswith("gives")
            else f"{got}, but the reference {expected}"
        )
    terminal.whole(f"{survivor.call} {contrast}", indent=2)
    for line in inert_lines(survivor.check) if survivor.check else ():
        terminal.whole((line, "cyan"), indent=2)


def _tally(audit: Audit) -> str:
    origin = " of a program found by search" if audit.reference is ReferenceKind.SEARCH else ""
    rest = f", and the other {audit.unproven:,} never differed from the original" if audit.unproven else ""
    return f"the checks fail {audit.killed:,} of {counted(audit.mutants, 'mutant')}{origin}{rest}"


def _verb(outcome: str) -> str:
    return outcome if outcome.startswith("raises ") else f"gives {_cut(outcome)}"


def _cut(text: str) -> str:
    return shortened(text, _LONGEST_VALUE)


def write_audits(
    audits: Iterable[Audit], environment: Environment, seed: int, stream: TextIO
) -> Counter[AuditStatus]:
    stream.write(f'{{\n  "report_version": {AUDIT_REPORT_VERSION},\n  "seed": {seed},\n')
    stream.write(f'  "environment": {json_text(asdict(environment))},\n  "records": [')
    counts = Counter[AuditStatus]()
    for audit in audits:
        fields = {"id": audit.id, **origin_fields(audit.origin), **asdict(audit)}
        del fields["origin"]
        stream.write(f"{',' if counts else ''}\n    {json_text(fields)}")
        stream.flush()
        counts[audit.status] += 1
    summary = {"records": counts.total()} | {str(status): counts[status] for status in AuditStatus}
    stream.write(f'\n  ],\n  "summary": {json_text(summary)}\n}}\n')
    return counts
