"""A table of a record's checks, with a column for each stage."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from failuremap.record.check_pairs import CheckKey, keyed
from failuremap.record.grids import as_grid, as_grids
from failuremap.record.json_values import literal, same
from failuremap.site.marked_differences import Drawing, TextPiece, abridged, drawings, marked, size
from failuremap.site.stage_sections import ShownCheck, ShownStage

_LONGEST_VALUE = 180
_LONGEST_GRID_AS_TEXT = 40
_MOST_ROWS = 10_000
_MOST_DRAWN_CELLS = 50_000


class Value(NamedTuple):
    """A value as it is shown: the `pieces` of its literal, or a `summary`. If cut, `whole` has it all."""

    pieces: list[TextPiece]
    summary: str = ""
    whole: str = ""


@dataclass(frozen=True, slots=True)
class StageCell:
    """One stage's result for a check.

    It has its own `expected` only where the row's expected value would not show how `actual` differs.
    """

    check: ShownCheck
    actual: Value
    expected: Value | None = None
    fails_unseen: bool = False  # it failed, although the two values are equal as JSON


@dataclass(frozen=True, slots=True)
class CheckRow:
    number: int
    label: str
    call: str
    expected: Value
    is_expected_disproved: bool
    cells: list[StageCell | None]
    drawings: list[Drawing]


def check_rows(stages: Sequence[ShownStage], calls: Mapping[CheckKey, str]) -> tuple[list[CheckRow], int]:
    """The rows to show, and how many were left out. Those that pass in every stage are left out first."""
    columns = [
        dict(zip(keyed(shown.stage.recording.observations), shown.checks, strict=True)) for shown in stages
    ]
    keys = list(dict.fromkeys(key for column in columns for key in column))
    table = [[column.get(key) for column in columns] for key in keys]
    chosen = sorted(range(len(table)), key=lambda index: _interest(table[index]), reverse=True)[:_MOST_ROWS]
    rows, room = [], _MOST_DRAWN_CELLS
    for index in sorted(chosen):
        rows.append(_row(index + 1, calls.get(keys[index], ""), stages, table[index], may_draw=room > 0))
        room -= sum(len(line) for drawing in rows[-1].drawings for line in drawing.rows)
    return rows, len(table) - len(rows)


def _interest(checks: list[ShownCheck | None]) -> tuple[bool, bool]:
    made = list(filter(None, checks))
    return any(check.disproofs for check in made), any(not check.observation.passed for check in made)


def _row(
    number: int, call: str, stages: Sequence[ShownStage], checks: list[ShownCheck | None], *, may_draw: bool
) -> CheckRow:
    first = next(filter(None, checks))
    expected = first.observation.expected
    drawn: list[Drawing] = []
    failing = [
        (shown.stage.name, check.observation.actual)
        for shown, check in zip(stages, checks, strict=True)
        if check and _fails_to_give(expected, check)
    ]
    reference, *grids = as_grids(expected, *(actual for _, actual in failing))
    if may_draw and reference:
        others = ((name, grid) for (name, _), grid in zip(failing, grids, strict=True) if grid)
        drawn = drawings([("Expected", reference), *others])
    notes = {drawing.caption: drawing.note for drawing in drawn[1:]}
    return CheckRow(
        number,
        first.observation.check,
        call,
        _plain(expected, f"A grid, {size(reference)}" if drawn and reference else ""),
        any(item.finding.pointer.endswith("/expected") for item in first.disproofs),
        [
            check and _cell(check, expected, notes.get(shown.stage.name))
            for shown, check in zip(stages, checks, strict=True)
        ],
        drawn,
    )


def _fails_to_give(expected: Any, check: ShownCheck) -> bool:
    return not (check.observation.passed or check.disproofs) and same(check.observation.expected, expected)


def _cell(check: ShownCheck, expected_by_the_row: Any, drawn_difference: str | None) -> StageCell:
    _, actual, expected, passed = check.observation
    is_the_rows = same(expected, expected_by_the_row)
    own = None if is_the_rows else _plain(expected)
    if same(actual, expected):
        value = _plain(actual)
        if is_the_rows and not check.disproofs and (value.whole or as_grid(actual)):
            value = _plain(actual, "The expected value")._replace(whole="")
        return StageCell(check, value, own, fails_unseen=not passed)
    if passed:
        return StageCell(check, _plain(actual), own)
    if drawn_difference and (value := _plain(actual, f"A grid: {drawn_difference}")).summary:
        return StageCell(check, value)
    given, wanted = map(_value, marked(*_told_apart(literal(actual), literal(expected))))
    is_clear = is_the_rows and not (given.whole or wanted.whole)
    is_clear = is_clear and any(piece.differs for piece in given.pieces)
    return StageCell(check, given, None if is_clear else wanted)


def _told_apart(left: str, right: str) -> tuple[str, str]:
    """Escape both texts if they differ only in how a letter is composed, since they would look alike."""
    if unicodedata.normalize("NFKC", left) != unicodedata.normalize("NFKC", right):
        return left, right
    return left.encode("ascii", "backslashreplace").decode(), right.encode(
        "ascii", "backslashreplace"
    ).decode()


def _plain(value: Any, summary: str = "") -> Value:
    """A value with nothing marked. The `summary` takes its place only if it is long."""
    text = literal(value)
    if summary and len(text) > _LONGEST_GRID_AS_TEXT:
        return Value([], summary, text)
    return _value([TextPiece(text)])


def _value(pieces: list[TextPiece]) -> Value:
    shown = abridged(pieces, _LONGEST_VALUE)
    return Value(shown, whole="" if shown == pieces else "".join(piece.text for piece in pieces))
