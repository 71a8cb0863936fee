"""Turning a record's diff into lines, cut to the size that a report allows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from failuremap.record.json_values import shortened
from failuremap.verifying.rows import Section
from failuremap.writing.escaping import inert

_MOST_LINES_OF_A_RECORD = 200
_LONGEST_LINE = 400


def lines_of(sections: Sequence[Section]) -> Iterator[str]:
    """The sections as printable lines: each title at the margin, and its lines indented below it."""
    for section in sections:
        yield inert(section.title)
        yield from (f"  {inert(line)}" for line in section.lines)


class DiffRoom:
    """A budget of bytes for the diffs in one report. It counts those that were cut short or left out."""

    def __init__(self, most_bytes: int) -> None:
        self._left = most_bytes
        self._cut = 0

    def fitted(self, sections: Sequence[Section]) -> list[str]:
        lines = list(lines_of(sections))
        shown = []
        for line in lines[:_MOST_LINES_OF_A_RECORD]:
            text = shortened(line, _LONGEST_LINE)
            self._left -= len(text.encode()) + 1
            if self._left < 0:
                break
            shown.append(text)
        self._cut += shown != lines
        return (
            [*shown, f"... {len(lines) - len(shown):,} more lines"] if 0 < len(shown) < len(lines) else shown
        )

    @property
    def note(self) -> str:
        return f"Diffs cut short or left out: {self._cut:,}. fmap diff shows them whole." if self._cut else ""
