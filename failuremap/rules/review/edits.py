"""Finding the edits that turn one list of lines into another, and writing them as a diff."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from failuremap.model.values import common_start, shortened

_CONTEXT = 2
_MOST_COMPARISONS = 4_000_000
_LONG, _AROUND = 160, 50  # a line past `_LONG` characters keeps only `_AROUND` on each side of a change


class Edit(NamedTuple):
    """Lines that were replaced. It has no position, so the same edit in two scripts compares equal.

    `repeat` counts the identical edits before it in the same script.
    """

    removed: tuple[str, ...]
    added: tuple[str, ...]
    repeat: int


def edits(old: Sequence[str], new: Sequence[str]) -> dict[Edit, int]:
    """Each edit, mapped to where it starts in `new`. A stretch that is too long to compare is one edit."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(left), 0, len(right))]
    if len(left) * len(right) <= _MOST_COMPARISONS:
        steps = SequenceMatcher(None, left, right).get_opcodes()
    found, seen = {}, Counter[object]()
    for kind, old_start, old_end, new_start, new_end in steps:
        if kind != "equal":
            lines = tuple(left[old_start:old_end]), tuple(right[new_start:new_end])
            found[Edit(*lines, seen[lines])] = start + new_start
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
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])

    def cut(line: str) -> str:
        if end > _AROUND + 3:
            line = f"{line[: _AROUND - end]}..."
        return f"{line[:_AROUND]}...{line[start - _AROUND :]}" if start > 2 * _AROUND + 3 else line

    return cut(old), cut(new)
