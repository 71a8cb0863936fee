"""Grids side by side, with the cells marked that differ from the first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from failuremap.model.grid import Grid

_TINTS = 6
_BLANKS = (".", " ", "", "0", "-", "F")


class Cell(NamedTuple):
    text: str
    tint: int  # 0 for none
    differs: bool


@dataclass(frozen=True, slots=True)
class Drawing:
    caption: str
    rows: list[list[Cell]]
    note: str
    is_wide_celled: bool


def drawings(grids: Sequence[tuple[str, Grid]]) -> list[Drawing]:
    """The first grid, and those that differ from it. A symbol has one tint in all of them."""
    reference = grids[0][1]
    grids = [grids[0], *((caption, grid) for caption, grid in grids if grid != reference)]
    symbols = sorted({cell for _, grid in grids for row in grid for cell in row}.difference(_BLANKS))
    tints = {symbol: 1 + position % _TINTS for position, symbol in enumerate(symbols)}
    known = {(y, x): cell for y, row in enumerate(reference) for x, cell in enumerate(row)}
    found = []
    for position, (caption, grid) in enumerate(grids):
        rows = [
            [Cell(cell, tints.get(cell, 0), known.get((y, x)) != cell) for x, cell in enumerate(row)]
            for y, row in enumerate(grid)
        ]
        count = sum(cell.differs for row in rows for cell in row)
        note = "1 cell differs" if count == 1 else f"{count:,} cells differ"
        if not position or size(grid) != size(reference):
            note = size(grid) + (f", not {size(reference)}" if position else "")
        found.append(Drawing(caption, rows, note, any(len(symbol) > 1 for symbol in symbols)))
    return found


def size(grid: Grid) -> str:
    return f"{len(grid)} \u00d7 {len(grid[0])}"
