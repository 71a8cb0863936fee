"""A reply's diffs and SEARCH/REPLACE blocks, applied to whole files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from failuremap.grading.replies.reply_edits import hunks_in, loosely_edited

HEADING = re.compile(r"(?m)^--- (.+)\n\+\+\+ (.+)\n(?=@@)")
_BODY = re.compile(r"(?:(?!--- .+\n\+\+\+ )(?:[-+ \\].*|@@.*|)\n)*+")
_NUMBERS = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")


class Hunk(NamedTuple):
    """Lines, each after its sign. A diff may say where they `start`, counted from 0, and their `sizes`."""

    lines: Sequence[str]
    start: int | None = None
    sizes: tuple[int, int] | None = None


class Edit(NamedTuple):
    """`path` is empty if the edit names no file."""

    path: str
    hunks: Sequence[Hunk]
    is_a_new_file: bool = False


def with_headings(text: str) -> tuple[list[Edit], str]:
    """The diffs that name their files, as git writes them; and the rest of the text."""
    edits, rest, done, text = [], [], 0, text.removesuffix("\n") + "\n"
    while heading := HEADING.search(text, done):
        body = _BODY.match(text, heading.end())
        assert body
        path = re.sub(r"^(?:[ab]|\.)/", "", heading[2].partition("\t")[0].strip().strip('"'))
        edits.append(Edit(path, list(_numbered(body[0])), heading[1].startswith("/dev/null")))
        rest.append(text[done : heading.start()])
        done = body.end()
    return edits, "".join([*rest, text[done:]])


def without_a_heading(text: str) -> Edit:
    return Edit("", list(map(Hunk, hunks_in(text))))


def _numbered(body: str) -> Iterator[Hunk]:
    for part in re.split(r"(?m)^(?=@@)", body)[1:]:
        first, *rest = part.rstrip("\n").split("\n")
        lines = [line or " " for line in rest if not line.startswith("\\")]
        if numbers := _NUMBERS.match(first):
            start, old, new = (int(text or 1) for text in numbers.groups())
            yield Hunk(lines, start - bool(old), (old, new))
        else:
            yield Hunk(lines)


def edited(text: str, hunks: Sequence[Hunk], likeliest: Sequence[range]) -> str | None:
    """The text with the hunks applied, or None if one does not match.

    Models miscount lines, so a hunk that fits in several places goes to the `likeliest` lines.
    """
    shift = 0
    for hunk in hunks:
        lines, start = text.split("\n"), None if hunk.start is None else hunk.start + shift
        forms = (hunk.lines, _as_counted(hunk))
        exact = next(filter(None, (_exactly(lines, form, start, likeliest) for form in forms)), None)
        if (result := "\n".join(exact) if exact else loosely_edited(text, list(hunk.lines))) is None:
            return None
        text, shift = result, shift + result.count("\n") - text.count("\n")
    return text


def _as_counted(hunk: Hunk) -> Sequence[str]:
    """Its lines without what follows a diff and looks like more of it, such as a list or a signature."""
    old = new = 0
    for count, line in enumerate(hunk.lines, 1):
        old, new = old + (line[:1] != "+"), new + (line[:1] != "-")
        if (old, new) == hunk.sizes:
            return hunk.lines[:count]
    return hunk.lines


def _exactly(
    lines: list[str], hunk: Sequence[str], start: int | None, likeliest: Sequence[range]
) -> list[str] | None:
    old, new = ([line[1:] for line in hunk if line and line[0] != sign] for sign in "+-")
    if old:
        places = [at for at, line in enumerate(lines) if line == old[0] and lines[at : at + len(old)] == old]
    else:
        places = [] if start is None else [start]
    if not places:
        return None

    def unlikeliness(at: int) -> tuple[bool, bool, int]:
        return at != start, not any(at + len(old) // 2 in span for span in likeliest), abs(at - (start or 0))

    place = min(places, key=unlikeliness)
    return [*lines[:place], *new, *lines[place + len(old) :]]
