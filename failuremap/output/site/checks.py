"""One table of a record's checks, with a column for each stage."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from failuremap.model.case import Case, Change
from failuremap.model.grid import as_grid
from failuremap.model.record import Observation
from failuremap.model.values import brief, same
from failuremap.output.site.grids import Drawing, drawings, size

_LONGEST_VALUE = 600
_MOST_ROWS = 1_000
_MOST_DRAWN_CELLS = 50_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """`expected` is given only where this stage expects something other than the row's value."""

    actual: str
    passed: bool
    change: Change | None
    expected: str | None


@dataclass(frozen=True, slots=True)
class CheckRow:
    label: str
    expected: str
    outcomes: dict[str, Outcome]
    drawings: list[Drawing]


def check_rows(case: Case) -> tuple[list[CheckRow], int]:
    """And how many were left out. Checks pair up by label, and repeated labels by their order."""
    paired: dict[tuple[str, int], dict[str, tuple[Observation, Change | None]]] = {}
    for stage in case.record.stages:
        seen, changes = Counter[str](), case.changes.get(stage.name)
        for position, item in enumerate(stage.recording.observations):
            seen[item.check] += 1
            paired.setdefault((item.check, seen[item.check]), {})[stage.name] = (
                item,
                changes[position] if changes else None,
            )
    rows, room = [], _MOST_DRAWN_CELLS
    for by_stage in list(paired.values())[:_MOST_ROWS]:
        rows.append(_row(by_stage, may_draw=room > 0))
        room -= sum(len(cells) for drawing in rows[-1].drawings for cells in drawing.rows)
    return rows, len(paired) - len(rows)


def _row(by_stage: dict[str, tuple[Observation, Change | None]], *, may_draw: bool) -> CheckRow:
    first = next(iter(by_stage.values()))[0]
    values = [("Expected", first.expected), *((name, item.actual) for name, (item, _) in by_stage.items())]
    grids = [(name, grid) for name, value in values if (grid := as_grid(value))] if may_draw else []

    def text(value: object) -> str:
        grid = as_grid(value) if grids else None
        is_short = len(literal := brief(value, _LONGEST_VALUE)) <= 40
        return f"a grid, {size(grid)}" if grid and not is_short else literal

    outcomes = {
        name: Outcome(
            text(item.actual),
            item.passed,
            change,
            None if same(item.expected, first.expected) else brief(item.expected, _LONGEST_VALUE),
        )
        for name, (item, change) in by_stage.items()
    }
    return CheckRow(first.check, text(first.expected), outcomes, drawings(grids) if grids else [])
