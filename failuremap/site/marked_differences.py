"""Two values, scripts or grids, with the parts marked in which they differ."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match
from itertools import groupby
from typing import NamedTuple

from failuremap.record.grids import Grid
from failuremap.syntax.sequence_diff import LineMatcher, shared_stretches
from failuremap.writing.escaping import inert_lines

_TOKEN = re.compile(r"\w{1,20}| {1,4}|.", re.DOTALL)
_CONTEXT_LINES = 2
_LONGEST_LINE = 400
_MOST_SEARCHED = 150  # tokens; a search finds more than a scan, but may take cubic time
_LARGEST_BLOCK = 2_000  # characters of changed lines that are compared as one text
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


_Lines = list[list[TextPiece]]


def marked(old: str, new: str) -> tuple[list[TextPiece], list[TextPiece]]:
    """Cut both texts into pieces, and mark each piece that the other text lacks."""
    left, right = _TOKEN.findall(old), _TOKEN.findall(new)
    shared = _shared(left, right)
    return (
        _pieces(left, [(block.a, block.size) for block in shared]),
        _pieces(right, [(block.b, block.size) for block in shared]),
    )


def _shared(left: list[str], right: list[str]) -> list[Match]:
    """The way to match two texts that leaves the least marked: place by place, by a scan or by a search."""
    ways = [shared_stretches(left, right), list(_searched(left, right))]
    if len(left) == len(right):
        same = [Match(at, at, 1) for at, token in enumerate(left) if token == right[at]]
        ways.insert(0, [*same, Match(len(left), len(right), 0)])
    return max(ways, key=lambda way: sum(len("".join(left[at : at + size])) for at, _, size in way))


def _searched(left: list[str], right: list[str]) -> Iterator[Match]:
    """A long search passes over common tokens, so what lies between its matches is searched again."""
    here = there = 0
    for block in shared_stretches(left, right, most_searched=4 * _MOST_SEARCHED):
        gap = shared_stretches(left[here : block.a], right[there : block.b], most_searched=_MOST_SEARCHED)
        yield from (Match(here + a, there + b, size) for a, b, size in gap)
        yield block
        here, there = block.a + block.size, block.b + block.size


def _pieces(tokens: list[str], shared: list[tuple[int, int]]) -> list[TextPiece]:
    pieces, done = list[TextPiece](), 0
    for start, size in shared:
        pieces += (
            TextPiece("".join(tokens[done:start]), differs=True),
            TextPiece("".join(tokens[start : start + size])),
        )
        done = start + size
    runs = groupby((piece for piece in pieces if piece.text), lambda piece: piece.differs)
    return [TextPiece("".join(piece.text for piece in run), differs) for differs, run in runs]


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
            yield from _lines(" ", new_start, _unmarked(added))
        else:
            before, after = _marked_lines(removed, added)
            yield from _lines("-", old_start, before)
            yield from _lines("+", new_start, after)


def _lines(sign: str, start: int, lines: _Lines) -> Iterator[DiffLine]:
    for number, pieces in enumerate(lines, start + 1):
        yield DiffLine(sign, number, abridged(pieces, _LONGEST_LINE))


def _marked_lines(removed: list[str], added: list[str]) -> tuple[_Lines, _Lines]:
    """Lines are compared as one text, so that words which only moved to another line are not marked."""
    old, new = "\n".join(removed), "\n".join(added)
    if len(removed) == len(added) > 1 and max(len(old), len(new)) > _LARGEST_BLOCK:
        pairs = [_marked_lines([one], [other]) for one, other in zip(removed, added, strict=True)]
        return [before[0] for before, _ in pairs], [after[0] for _, after in pairs]
    if removed and added:
        before, after = marked(old, new)
        kept = _ink("".join(piece.text for piece in before if not piece.differs))
        if 2 * kept >= min(_ink(old), _ink(new)):  # in a rewrite, what is the same is so by chance
            return _in_lines(before), _in_lines(after)
    return _unmarked(removed), _unmarked(added)


def _ink(text: str) -> int:
    return len("".join(text.split()))


def _unmarked(lines: list[str]) -> _Lines:
    return [[TextPiece(line)] for line in lines]


def _in_lines(pieces: list[TextPiece]) -> _Lines:
    lines: _Lines = [[]]
    for text, differs in pieces:
        first, *others = text.split("\n")
        lines[-1].append(TextPiece(first, differs))
        for part in others:  # the indent of a new line is no news
            words = part.lstrip(" ")
            lines.append([TextPiece(part.removesuffix(words)), TextPiece(words, differs)])
    return [[piece for piece in line if piece.text] for line in lines]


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
