"""One table of a record's checks, with a column for each stage."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.case import Case
from failuremap.model.grid import as_grid
from failuremap.model.pairing import Change, change, paired
from failuremap.model.record import Observation
from failuremap.model.values import brief, same
from failuremap.output.site.grids import Drawing, drawings, size

_LONGEST_VALUE = 600
_MOST_ROWS = 1_000
_MOST_DRAWN_CELLS = 50_000


@dataclass(frozen=True, slots=True)
class StageCell:
    """`expected` is given only where this stage expects something other than the row's value."""

    actual: str
    passed: bool
    change: Change | None
    expected: str | None


@dataclass(frozen=True, slots=True)
class CheckRow:
    label: str
    expected: str
    cells: dict[str, StageCell]
    drawings: list[Drawing]


def check_rows(case: Case) -> tuple[list[CheckRow], int]:
    """The rows to show, and how many were left out."""
    stages = case.record.stages
    checks = paired(*(stage.recording.observations for stage in stages))
    rows, room = [], _MOST_DRAWN_CELLS
    for items in checks[:_MOST_ROWS]:
        by_stage = {
            stage.name: (item, None if stage is stages[0] else change(items[0], item))
            for stage, item in zip(stages, items, strict=True)
            if item
        }
        rows.append(_row(by_stage, may_draw=room > 0))
        room -= sum(len(line) for drawing in rows[-1].drawings for line in drawing.rows)
    return rows, len(checks) - len(rows)


def _row(by_stage: dict[str, tuple[Observation, Change | None]], *, may_draw: bool) -> CheckRow:
    first = next(iter(by_stage.values()))[0]
    values = [("Expected", first.expected), *((name, item.actual) for name, (item, _) in by_stage.items())]
    grids = [(name, grid) for name, value in values if (grid := as_grid(value))] if may_draw else []

    def text(value: object) -> str:
        grid = as_grid(value) if grids else None
        is_short = len(literal := brief(value, _LONGEST_VALUE)) <= 40
        return f"a grid, {size(grid)}" if grid and not is_short else literal

    cells = {
        name: StageCell(
            text(item.actual),
            item.passed,
            since_broken,
            None if same(item.expected, first.expected) else brief(item.expected, _LONGEST_VALUE),
        )
        for name, (item, since_broken) in by_stage.items()
    }
    return CheckRow(first.check, text(first.expected), cells, drawings(grids) if grids else [])
