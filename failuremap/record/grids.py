"""Recognising values, such as maps and matrices, that are clearer when drawn as a grid."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any

Grid = tuple[tuple[str, ...], ...]
_MOST_ROWS, _MOST_COLUMNS, _WIDEST_CELL = 64, 128, 4
_FEW_SYMBOLS, _CELLS_PER_SYMBOL, _SIDE_OF_A_BLOCK = 4, 4, 8
_LETTER_OR_DIGIT = re.compile(r"\w")
_NUMBER_OR_LETTER = re.compile(r"\d+|\w")
_CONSTANTS = {True: "T", False: "F", None: "-"}


def as_grid(value: Any) -> Grid | None:
    """The text of each cell, if the value is rows of one length that make a picture or a matrix."""
    if not (grid := _cells(value)):
        return None
    return grid if (_is_a_picture if type(value[0]) is str else _is_a_matrix)(value) else None


def as_grids(*values: Any) -> list[Grid | None]:
    """Values of one check. If any is plainly a grid, so is each that can be drawn as one."""
    return list(map(_cells, values)) if any(map(as_grid, values)) else [None] * len(values)


def _cells(value: Any) -> Grid | None:
    """The text of each cell, if the value is rows of one length whose cells are narrow enough to draw."""
    if type(value) is not list or not 2 <= len(value) <= _MOST_ROWS:
        return None
    if set(map(type, value)) not in ({str}, {list}) or len(set(map(len, value))) != 1:
        return None
    if not 2 <= len(value[0]) <= _MOST_COLUMNS:
        return None
    if type(value[0]) is str:
        return tuple(map(tuple, value)) if "".join(value).isprintable() else None
    if not all(_is_narrow(cell) for row in value for cell in row):
        return None
    return tuple(tuple(map(_text, row)) for row in value)


def _is_narrow(cell: Any) -> bool:
    if type(cell) is str:
        return len(cell) <= 1 and cell.isprintable()
    return type(cell) not in (list, dict) and len(_text(cell)) <= _WIDEST_CELL


def _is_a_picture(rows: list[str]) -> bool:
    """Whether strings of one length are rows of a picture, rather than dates, words, numbers or ids."""
    cells = "".join(rows)
    layouts = {_NUMBER_OR_LETTER.sub("a", row) for row in rows}
    written = len(_LETTER_OR_DIGIT.findall(cells))
    have_one_format = len(layouts) == 1 and 0 < written < len(cells)  # as 09:00 and 17:30 do
    if have_one_format:
        return False
    if 2 * written <= len(cells):
        return True
    # Letters and digits make a picture only if they repeat as tiles do.
    symbols = len(set(cells))
    alike = sum(left == right for row in rows for left, right in pairwise(row))
    has_patches = 3 * alike >= len(cells)
    are_short_words = len(rows[0]) == 2 or (len(rows[0]) < _SIDE_OF_A_BLOCK and len(set(rows)) <= 2 < symbols)
    has_a_pattern = symbols <= _FEW_SYMBOLS and not are_short_words
    is_a_block = cells.isdigit() and min(len(rows), len(rows[0])) >= _SIDE_OF_A_BLOCK
    return len(cells) >= _CELLS_PER_SYMBOL * symbols and (has_patches or has_a_pattern or is_a_block)


def _is_a_matrix(rows: list[list[Any]]) -> bool:
    """Whether the rows are a matrix, rather than pairs of numbers or a table of mixed numbers."""
    kinds = {type(cell) for row in rows for cell in row}
    return not (kinds >= {int, float} or (len(rows[0]) == 2 and kinds <= {int, float}))


def _text(cell: str | float | None) -> str:
    """The text of a cell. A digit in a string keeps its quotes, to tell it from the number."""
    if isinstance(cell, str):
        return repr(cell) if cell.isdigit() else cell
    return _CONSTANTS[cell] if isinstance(cell, bool | None) else str(cell).removesuffix(".0")
