"""What two sequences have in common, found in time that grows only with their length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from failuremap.model.values import common_start

_MOST_LINES_SEARCHED = 300  # difflib finds a better match than a scan, but may take cubic time


class LineMatcher(SequenceMatcher[str]):
    """difflib's opcodes for the lines of two scripts, however long they are."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        return shared_stretches(self._old, self._new, most_searched=_MOST_LINES_SEARCHED)


def shared_stretches(old: Sequence[str], new: Sequence[str], *, most_searched: int = 0) -> list[Match]:
    """The stretches that both sequences have, in order.

    The first is their common start and the last their common end, so those two may be empty.
    """
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    is_short = max(len(left), len(right)) <= most_searched
    between = SequenceMatcher(None, left, right).get_matching_blocks() if is_short else _scan(left, right)
    return [
        Match(0, 0, start),
        *(Match(start + block.a, start + block.b, block.size) for block in between if block.size),
        Match(len(old) - end, len(new) - end, end),
    ]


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
