"""Compares two sequences, of lines or of words, in time that grows only with their length once they are long.

`shared_stretches` does the comparing. `LineMatcher` gives its result as difflib's opcodes, and `edits` as
values that `written` makes a diff of.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import NamedTuple

from failuremap.record.json_values import common_start, shortened

# difflib finds a better match than a scan, but may take cubic time, so it gets only so many lines.
_MOST_LINES_SEARCHED = 300
_MOST_LINES_SEARCHED_FOR_EDITS = 2_000  # a reviewer reads each of these, and one change has few scripts
_CONTEXT = 2
_LONG, _AROUND = 160, 50  # a line past `_LONG` characters keeps only `_AROUND` on each side of a change


class LineMatcher(SequenceMatcher[str]):
    """difflib's opcodes for the lines of two scripts, however long they are."""

    def __init__(
        self, old: Sequence[str], new: Sequence[str], most_searched: int = _MOST_LINES_SEARCHED
    ) -> None:
        super().__init__()
        self._old, self._new, self._most_searched = old, new, most_searched

    def get_matching_blocks(self) -> list[Match]:
        return shared_stretches(self._old, self._new, most_searched=self._most_searched)


def shared_stretches(old: Sequence[str], new: Sequence[str], *, most_searched: int = 0) -> list[Match]:
    """The stretches that both sequences have, in order.

    The first is their common start and the last their common end, so those two may be empty.
    """
    start, end = _common_ends(old, new)
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    is_short = max(len(left), len(right)) <= most_searched
    between = SequenceMatcher(None, left, right).get_matching_blocks() if is_short else _scan(left, right)
    return [
        Match(0, 0, start),
        *(Match(start + block.a, start + block.b, block.size) for block in between if block.size),
        Match(len(old) - end, len(new) - end, end),
    ]


def _common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start of both, and how many of the others at the end."""
    start = common_start(old, new)
    return start, common_start(old[start:][::-1], new[start:][::-1])


def _scan(old: Sequence[str], new: Sequence[str]) -> Iterator[Match]:
    """Find matches in linear time, by resuming after each difference at the nearest item in common."""
    here = there = 0
    while place := _nearest_in_common(old, new, here, there):
        here, there = place
        while here < len(old) and there < len(new) and old[here] == new[there]:
            here, there = here + 1, there + 1
        yield Match(*place, here - place[0])


def _nearest_in_common(
    old: Sequence[str], new: Sequence[str], here: int, there: int
) -> tuple[int, int] | None:
    in_old: dict[str, int] = {}
    in_new: dict[str, int] = {}
    for step in range(max(len(old) - here, len(new) - there)):
        reached = []
        for items, position, seen in ((old, here + step, in_old), (new, there + step, in_new)):
            if position < len(items):
                seen.setdefault(items[position], position)
                reached.append(items[position])
        for item in reached:
            if item in in_old and item in in_new:
                return in_old[item], in_new[item]
    return None


class Edit(NamedTuple):
    """Lines that were replaced. It has no position, so the same edit in two scripts compares equal.

    `repeat` counts the identical edits before it in the same script.
    """

    removed: tuple[str, ...]
    added: tuple[str, ...]
    repeat: int


def edits(old: Sequence[str], new: Sequence[str]) -> dict[Edit, int]:
    """Each edit, mapped to where it starts in `new`."""
    steps = LineMatcher(old, new, _MOST_LINES_SEARCHED_FOR_EDITS).get_opcodes()
    found, seen = {}, Counter[object]()
    for kind, old_start, old_end, new_start, new_end in steps:
        if kind != "equal":
            lines = tuple(old[old_start:old_end]), tuple(new[new_start:new_end])
            found[Edit(*lines, seen[lines])] = new_start
            seen[lines] += 1
    return found


def written(chosen: Iterable[tuple[Edit, int]], new: Sequence[str], *, numbered: bool) -> Iterator[str]:
    """The edits as the lines of a diff, with context lines taken from `new`."""
    done = None
    for edit, start in chosen:
        if done is None or start - done > 2 * _CONTEXT:
            yield from _context(new[done : done + _CONTEXT] if done is not None else [])
            if numbered or done is not None:
                yield f"@@ line {start + 1} @@" if numbered else "@@"
            done = max(0, start - _CONTEXT)
        yield from _context(new[done:start])
        removed, added = edit.removed, edit.added
        if len(removed) == len(added):
            removed, added = zip(*map(narrowed, removed, added), strict=True)
        yield from (*(f"- {line}" for line in removed), *(f"+ {line}" for line in added))
        done = start + len(added)
    yield from _context(new[done : done + _CONTEXT] if done is not None else [])


def _context(lines: Sequence[str]) -> Iterator[str]:
    return (f"  {shortened(line, _LONG)}" for line in lines)


def narrowed(old: str, new: str) -> tuple[str, str]:
    """Shorten two long lines to the part where they differ, by cutting their common start and end."""
    if max(len(old), len(new)) <= _LONG:
        return old, new
    start, end = _common_ends(old, new)

    def cut(line: str) -> str:
        if end > _AROUND + 3:
            line = f"{line[: _AROUND - end]}..."
        return f"{line[:_AROUND]}...{line[start - _AROUND :]}" if start > 2 * _AROUND + 3 else line

    return cut(old), cut(new)
