"""Showing how a repair did: each check with its call, the expected value and what came out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from failuremap.grading.variants import Survey
from failuremap.record.json_values import counted, same
from failuremap.record.record import Observation
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.site.browser.in_pyodide import elements
from failuremap.site.browser.in_pyodide.editor_lines import EditorLines
from failuremap.site.browser.in_pyodide.elements import Answer, Child, Element, badge, cell, tag
from failuremap.site.browser.in_pyodide.run_notes import WHILE_LOADING, CheckNotes, VariantNotes
from failuremap.site.marked_differences import TextPiece

_HEADINGS = ("Check and call", "Expected", "Your repair gave")
_TRACEBACK = "Traceback (most recent call last)"
_EQUAL_AS_JSON = "The two look alike, but differ in what JSON loses, as a tuple differs from a list."
_MOST_DRAWINGS = 10


class Tried(NamedTuple):
    """One variant. A run that was ended from outside leaves no `notes`."""

    survey: Survey
    run: Execution
    passed: bool
    made: tuple[Observation, ...]
    notes: VariantNotes | None

    @property
    def goes_on(self) -> bool:
        """After a limit, the other variants would only make the reader wait as long again."""
        return self.run.ending is Ending.EXITED and self.notes is not None

    @property
    def total(self) -> int:
        return max(len(self.made), self.survey.checks)

    @property
    def count_passed(self) -> int:
        return sum(item.passed is True for item in self.made)


def unparsed(error: SyntaxError, text: str) -> Answer:
    place = f" on line {error.lineno}" if error.lineno else ""
    summary = f"{type(error).__name__}: {error.msg}"
    line = "".join(text.split("\n")[error.lineno - 1 : error.lineno]) if error.lineno else ""
    pointer = (
        f"\n    {' ' * (error.offset - 1)}^"
        if error.offset and line == (error.text or "").rstrip("\n")
        else ""
    )
    quoted = f"  Your repair, line {error.lineno}\n    {line}{pointer}\n{summary}"
    return _failed(
        f"Your repair has a syntax error{place}.", elements.block("Python says", quoted if line else summary)
    )


def undefined(targets: Sequence[str]) -> Answer:
    return _failed(f"Your repair does not define {' or '.join(targets)}.")


def _failed(words: str, *details: Child) -> Answer:
    return Answer("failed", [tag("b", "Failed."), f" {words}"], list(details))


def shown(tried: Sequence[Tried], variants: int, lines: EditorLines, remarks: Sequence[str]) -> Answer:
    first = next((item for item in tried if not item.passed), tried[0])
    details: list[Child] = [tag("p", remark) for remark in remarks]
    details += (
        elements.folded(_summary(item), *_variant(item, lines), is_open=item is first)
        for item in tried
        if item.notes or item.made
    )
    if first.passed:
        where = f", in each of {variants} variants" if variants > 1 else ""
        return Answer("passed", [tag("b", "Passed."), f" Every check passes{where}."], details)
    words = _shortfall(first)
    if variants == 1 or not first.notes:
        return _failed(f"{words[0].upper()}{words[1:]}.", *details)
    passing = sum(item.passed for item in tried)
    rest = (
        f"{passing} of {variants} variants pass" if len(tried) == variants else "Some variants were not run"
    )
    return _failed(f"In variant {first.survey.n}, {words}. {rest}.", *details)


def _shortfall(tried: Tried) -> str:
    if tried.run.ending is not Ending.EXITED:
        return f"the run {tried.run.cause}"
    if tried.notes and tried.notes.ended_by:
        return f"the run was ended by {tried.notes.ended_by.summary.partition(chr(10))[0][:200].rstrip('.')}"
    if len(tried.made) < tried.total:
        return f"only {len(tried.made)} of {counted(tried.total, 'check')} were made"
    if failing := tried.total - tried.count_passed:
        return f"{failing} of {counted(tried.total, 'check')} fail{'s' * (failing == 1)}"
    return f"the script exited with status {tried.run.exit_code}"


def _summary(tried: Tried) -> list[Child]:
    return [
        tag("b", "The checks" if tried.survey.n is None else f"Variant {tried.survey.n}"),
        " ",
        badge("passes", "held") if tried.passed else badge("fails", "fail"),
        tag("span", f" {tried.count_passed} of {counted(tried.total, 'check')} passed", style="muted"),
    ]


def _variant(tried: Tried, lines: EditorLines) -> Iterator[Child]:
    notes = {item.position: item for item in tried.notes.checks} if tried.notes else {}
    if (loading := notes.get(WHILE_LOADING)) and loading.printed:
        yield elements.block("Printed as it loaded", loading.printed)
    if tried.notes and (end := tried.notes.ended_by) and (text := lines.traceback(end)):
        yield elements.block(_TRACEBACK if end.summary else "Where it was when the time was up", text)
    planned = next(iter(tried.survey.observed.values()), ())
    count = max(len(tried.made), len(planned))
    failing = [
        position < len(tried.made) and tried.made[position].passed is not True for position in range(count)
    ]
    drawn = [position for position in range(count) if failing[position]][:_MOST_DRAWINGS]
    positions, left_out = elements.chosen_rows([failing[at] or at == len(tried.made) for at in range(count)])
    rows: list[Child] = []
    for position in positions:
        own = notes.get(position)
        printed = elements.block("Printed", own.printed) if own and own.printed else None
        if position >= len(tried.made):
            rows += (_unmade(planned[position], own), elements.wide_row(printed))
            continue
        item = tried.made[position]
        raised = own.raised if own and failing[position] else None
        grids = (
            elements.grids(("Expected", item.expected), ("Yours", item.actual)) if position in drawn else None
        )
        trace = elements.block(_TRACEBACK, lines.traceback(raised)) if raised else None
        rows += (_made(item, own), elements.wide_row(grids, printed, trace))
    yield elements.table(_HEADINGS, rows) if rows else None
    yield left_out
    if late := "".join(item.printed for position, item in notes.items() if position >= count):
        yield elements.block("Printed", late)


def _made(item: Observation, notes: CheckNotes | None) -> Element:
    passed = item.passed is True
    wanted, found = (
        map(elements.value, (item.expected, item.actual))
        if passed
        else elements.contrasted(item.expected, item.actual)
    )
    hint = tag("small", _EQUAL_AS_JSON) if not passed and same(item.expected, item.actual) else None
    outcome = tag("b", "Passed" if passed else "Failed")
    return tag(
        "tr",
        _subject(item, notes),
        cell("Expected", wanted),
        cell("Yours", found, outcome, hint, tone="held" if passed else "fail"),
    )


def _unmade(planned: Observation, notes: CheckNotes | None) -> Element:
    is_begun = notes is not None and notes.count_of_calls > 0
    outcome = (
        cell("Yours", tag("b", "No answer"), tone="fail")
        if is_begun
        else cell("Yours", "Not reached", tone="muted")
    )
    return tag("tr", _subject(planned, notes), cell("Expected", elements.value(planned.expected)), outcome)


def _subject(item: Observation, notes: CheckNotes | None) -> Element:
    calls = (
        [tag("div", elements.text_of([TextPiece(call)]), style="call") for call in notes.calls]
        if notes
        else []
    )
    more = notes.count_of_calls - len(calls) if notes else 0
    note = tag("small", f"and {counted(more, 'more call')}") if more else None
    return tag("th", str(item.check)[:300], *calls, note, scope="row")
