"""A change to a project's files, as whole top-level statements that take the place of old lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from failuremap.syntax.parsing import tree_or_none
from failuremap.syntax.sequence_diff import LineMatcher
from failuremap.syntax.statement_splitting import line_span

Files = Mapping[str, str | bytes]
Span = tuple[int, int]  # lines, as a slice


class Mend(NamedTuple):
    """`text` stands in the place of the lines from `first` to `last`, which count from 1."""

    path: str
    first: int
    last: int
    text: str


class Hunk(NamedTuple):
    """Adjacent changed lines: those of the old file, and what takes their place."""

    path: str
    start: int
    end: int
    lines: tuple[str, ...]


def hunks_between(path: str, old: str, new: str) -> list[Hunk]:
    lines = new.split("\n")
    edits = LineMatcher(old.split("\n"), lines).get_opcodes()
    return [Hunk(path, start, end, tuple(lines[a:b])) for kind, start, end, a, b in edits if kind != "equal"]


def mends_of(files: Files, hunks: Iterable[Hunk], shown: Sequence[Mend] = ()) -> tuple[Mend, ...]:
    """The hunks, widened to whole statements. What is `shown` gets a mend even where it has not changed."""
    hunks = sorted(hunks)
    paths = sorted({hunk.path for hunk in hunks} | {item.path for item in shown})
    return tuple(
        mend
        for path in paths
        for mend in _mends_in(
            path,
            str(files[path]),
            [hunk for hunk in hunks if hunk.path == path],
            [(item.first - 1, item.last) for item in shown if item.path == path],
        )
    )


def _mends_in(path: str, text: str, hunks: Sequence[Hunk], shown: Sequence[Span]) -> Iterator[Mend]:
    tree, lines = tree_or_none(text), text.split("\n")
    changed = [(hunk.start, hunk.end) for hunk in hunks]
    touched = [
        (span.start, span.stop)
        for span in map(line_span, tree.body if tree else ())
        if any(span.start < after and before < span.stop for before, after in changed)
    ]
    for start, end in _joined([*shown, *changed, *touched]):
        own = lines[start:end]
        for hunk in reversed([hunk for hunk in hunks if start <= hunk.start <= end]):
            own[hunk.start - start : hunk.end - start] = hunk.lines
        yield Mend(path, start + 1, end, "".join(f"{line}\n" for line in own))


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def mended(files: Files, mends: Sequence[Mend]) -> dict[str, str]:
    """The whole text of each file that has a mend."""
    texts = {mend.path: str(files[mend.path]).split("\n") for mend in mends}
    for path, first, last, text in sorted(mends, reverse=True):
        texts[path][first - 1 : last] = text.split("\n")[:-1]
    return {path: "\n".join(lines) for path, lines in texts.items()}
