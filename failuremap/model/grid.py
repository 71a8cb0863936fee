"""Values that are better drawn than read."""

from __future__ import annotations

from typing import Any

Grid = tuple[tuple[str, ...], ...]
_MOST_ROWS, _MOST_COLUMNS, _WIDEST_CELL = 64, 128, 4
_FEW_SYMBOLS = 4


def as_grid(value: Any) -> Grid | None:
    """Rows of one length: lists of short scalars, or strings that are no words."""
    if type(value) is not list or not 2 <= len(value) <= _MOST_ROWS:
        return None
    if set(map(type, value)) not in ({str}, {list}) or len(set(map(len, value))) != 1:
        return None
    if not 2 <= len(value[0]) <= _MOST_COLUMNS:
        return None
    cells = [cell for row in value for cell in row]
    if not all(
        isinstance(cell, str | int | float | None) and len(_text(cell)) <= _WIDEST_CELL for cell in cells
    ):
        return None
    letters = {cell for cell in cells if isinstance(cell, str) and cell.isalpha()}
    if type(value[0]) is str and len(letters) > max(_FEW_SYMBOLS, len(cells) // 4):
        return None
    return tuple(tuple(map(_text, row)) for row in value)


def _text(cell: object) -> str:
    return {True: "T", False: "F", None: "-"}[cell] if isinstance(cell, bool | None) else str(cell)
