"""A corpus as a table. It streams: the first rows set the widths of the columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from failuremap.record.record import Record
from failuremap.writing.escaping import inert
from failuremap.writing.terminal import Terminal

_HEADINGS = ("Id", "Checks", "Category", "Title")
_ROWS_MEASURED = 200
_GAP = "  "


def print_listing(terminal: Terminal, records: Iterable[Record]) -> int:
    """Print the table, and return the number of records in it.

    A category or title is cut short only to fit the width of a terminal.
    """
    rows = ([inert(record.get(heading.lower())) for heading in _HEADINGS] for record in records)
    first = list(islice(rows, _ROWS_MEASURED))
    if not first:
        return 0
    widths = [max(map(cell_len, column)) for column in zip(_HEADINGS, *first, strict=True)]
    room = terminal.width - widths[0] - widths[1] - 3 * len(_GAP)
    widths[2] = min(widths[2], max(room - widths[3], room // 3, len(_HEADINGS[2])))
    widths[3] = max(room - widths[2], len(_HEADINGS[3]))
    terminal.whole((_line(_HEADINGS, widths, cut=False), "bold"))
    count = 0
    for row in chain(first, rows):
        terminal.file.write(_line(row, widths, cut=terminal.is_bounded) + "\n")
        terminal.file.flush()
        count += 1
    return count


def _line(row: Sequence[str], widths: Sequence[int], *, cut: bool) -> str:
    cells = list(row)
    for column in (2, 3) if cut else ():
        if cell_len(cells[column]) > widths[column]:
            cells[column] = set_cell_size(cells[column], widths[column] - 3) + "..."
    padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(cells[:-1], widths, strict=False))
    return _GAP.join([*padded, cells[-1]])
