"""Two values, scripts or grids, with the parts marked in which they differ."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from failuremap.record.grids import Grid
from failuremap.syntax.sequence_diff import LineMatcher, shared_stretches
from failuremap.writing.escaping import inert_lines

_TOKEN = re.compile(r"\w{1,20}| {1,20}|.", re.DOTALL)
_CONTEXT_LINES = 2
_LONGEST_LINE = 400
_MOST_CANDIDATES = 20
_CUT = " \u2026 "
_TINTS = 6
_BLANKS = (".", " ", "", "0", "-", "F")


class TextPiece(NamedTuple):
    text: str
    differs: bool = False


class DiffLine(NamedTuple):
    """`sign` is `-`, `+` or a space. `number` counts in the old script for `-`, and else in the new one."""

    sign: str
    number: int
    pieces: list[TextPiece]


def marked(old: str, new: str) -> tuple[list[TextPiece], list[TextPiece]]:
    """Cut both texts into pieces, and mark each piece that the other text lacks."""
    left, right = _TOKEN.findall(old), _TOKEN.findall(new)
    shared = shared_stretches(left, right)
    return (
        _pieces(left, [(block.a, block.size) for block in shared]),
        _pieces(right, [(block.b, block.size) for block in shared]),
    )


def _pieces(tokens: list[str], shared: list[tuple[int, int]]) -> list[TextPiece]:
    pieces, done = list[TextPiece](), 0
    for start, size in shared:
        pieces += (
            TextPiece("".join(tokens[done:start]), differs=True),
            TextPiece("".join(tokens[start : start + size])),
        )
        done = start + size
    return [piece for piece in pieces if piece.text]


def abridged(pieces: list[TextPiece], room: int) -> list[TextPiece]:
    """Cut the pieces to about `room` characters. Unchanged text goes first, so the first difference shows."""
    if sum(len(piece.text) for piece in pieces) <= room:
        return pieces
    kept, edge = list[TextPiece](), room // 6
    for text, differs in pieces:
        if not differs and len(text) > 3 * edge:
            text = f"{text[:edge]}{_CUT}{text[-edge:]}"
        if len(text) > room:
            return [*kept, TextPiece(text[:room], differs), TextPiece(_CUT)]
        kept.append(TextPiece(text, differs))
        room -= len(text)
    return kept


def hunks(before: str, after: str) -> list[list[DiffLine]]:
    """The changed lines of two scripts, in groups, with a little context."""
    old, new = inert_lines(before), inert_lines(after)
    groups = LineMatcher(old, new).get_grouped_opcodes(_CONTEXT_LINES)
    return [list(_hunk(old, new, group)) for group in groups]


def _hunk(
    old: list[str], new: list[str], steps: Sequence[tuple[str, int, int, int, int]]
) -> Iterator[DiffLine]:
    for kind, old_start, old_end, new_start, new_end in steps:
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            yield from _lines(" ", new_start, added, [])
        else:
            yield from _lines("-", old_start, removed, added)
            yield from _lines("+", new_start, added, removed)


def _lines(sign: str, start: int, lines: list[str], others: list[str]) -> Iterator[DiffLine]:
    for position, line in enumerate(lines):
        other = others[position] if len(lines) == len(others) else _most_alike(line, others)
        pieces = [TextPiece(line)]
        if other is not None:
            pieces = marked(line, other)[0] if sign == "-" else marked(other, line)[1]
        yield DiffLine(sign, start + position + 1, abridged(pieces, _LONGEST_LINE))


def _most_alike(line: str, others: list[str]) -> str | None:
    """The line that this one was edited from or into, if any shares half of its words and signs."""
    tokens = set(_TOKEN.findall(line[:_LONGEST_LINE].strip()))

    def share_in_common(other: str) -> float:
        theirs = set(_TOKEN.findall(other[:_LONGEST_LINE].strip()))
        return len(tokens & theirs) / (len(tokens | theirs) or 1)

    best = max(others[:_MOST_CANDIDATES], key=share_in_common, default=None)
    return best if best is not None and share_in_common(best) >= 0.5 else None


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
