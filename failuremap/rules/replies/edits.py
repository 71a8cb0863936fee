"""Finds diffs and SEARCH/REPLACE blocks, and puts the code that they make of `broken` in their place."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from failuremap.rules.replies.fences import Passage
from failuremap.rules.replies.hunks import ADDED, KEPT, REMOVED, Hunk, applied
from failuremap.rules.replies.lines import is_code, is_definition
from failuremap.rules.replies.masking import masked
from failuremap.rules.replies.prompt import Prompt
from failuremap.rules.replies.trees import TOO_ODD, tree_of

_MOST_HUNKS = 50
_MAY_HOLD_AN_EDIT = re.compile(r"^(?:[-+@]|[ \t]*<{5})", re.MULTILINE)
_SEARCH, _DIVIDER, _REPLACE = map(re.compile, [r"<{5,9} ?SEARCH>?", r"={5,9}", r">{5,9} ?REPLACE"])
_FILE_HEADER = re.compile(r"(?:---|\+\+\+|\*\*\*) \S|diff --git |index \w+\.\.|\\ No newline")
_HUNK_HEADER = re.compile(r"@@(?: -(\d{1,9}))?")

_Edit = list[Hunk]
_Found = tuple[int, int, _Edit | Passage]  # with the lines at which it starts and ends


def with_edits_applied(passages: list[Passage], prompt: Prompt) -> list[Passage]:
    """Each edit builds on those before it, or else starts again from `broken`, as a correction does.

    Only the last of them leaves any code, and none does if the last does not apply.
    """
    parts = [part for passage in passages for part in _parts(passage, prompt.signature or "")]
    edits = [part for part in parts if isinstance(part, list) and part]
    code = _edited(edits, prompt) if 0 < sum(map(len, edits)) <= _MOST_HUNKS else None
    return [
        part if isinstance(part, Passage) else Passage(code if code and part is edits[-1] else "")
        for part in parts
    ]


def _edited(edits: list[_Edit], prompt: Prompt) -> str | None:
    originals = _spellings(prompt)
    versions: list[str] = []
    for edit in edits:
        versions = _applied_to_each(edit, versions) or _applied_to_each(edit, originals)
    return versions[0] if versions else None


def _spellings(prompt: Prompt) -> list[str]:
    """As its author wrote it, as prompts show it, and with the helpers, for an edit to one of those."""
    spellings = [prompt.broken]
    with suppress(*TOO_ODD):
        spellings += [ast.unparse(module)] if (module := tree_of(prompt.broken)) else []
    spellings += [f"{prompt.helpers}\n{text}" for text in spellings if prompt.helpers]
    return spellings if prompt.broken.strip() else []


def _applied_to_each(edit: _Edit, versions: list[str]) -> list[str]:
    for hunk in edit:
        versions = [result for code in versions if (result := applied(hunk, code)) is not None]
    return versions


def _parts(passage: Passage, signature: str) -> list[Passage | _Edit]:
    """The passage's edits, and the text between them. Hunks with nothing between them are one edit."""
    if not _MAY_HOLD_AN_EDIT.search(passage.text):
        return [passage]
    lines, visible = (text.removesuffix("\n").split("\n") for text in (passage.text, masked(passage.text)))
    is_labelled = passage.language in ("diff", "patch")
    parts: list[Passage | _Edit] = []
    done = 0
    for start, end, edit in [*_replacements(lines, visible, signature)] or _diffs(
        lines, visible, is_labelled
    ):
        between = _piece(passage, lines, done, start)
        if parts and isinstance(parts[-1], list) and isinstance(edit, list) and not between.text.strip():
            parts[-1] += edit
        else:
            parts += [between, edit]
        done = end
    return [*parts, _piece(passage, lines, done, len(lines))]


def _piece(passage: Passage, lines: list[str], start: int, end: int) -> Passage:
    return replace(
        passage,
        text="".join(f"{line}\n" for line in lines[start:end]),
        opens_the_reply=passage.opens_the_reply and start == 0,
        is_last=passage.is_last and end == len(lines),
    )


def _replacements(lines: list[str], visible: list[str], signature: str) -> Iterator[_Found]:
    start = divider = None
    for number, line in enumerate(lines):
        if _SEARCH.fullmatch(visible[number].strip()):
            start, divider = number, None
        elif start is not None and divider is None and _DIVIDER.fullmatch(line.strip()):
            divider = number
        elif start is not None and divider is not None and _REPLACE.fullmatch(line.strip()):
            old = [(REMOVED, text) for text in lines[start + 1 : divider]]
            yield start, number + 1, [Hunk(old + [(ADDED, text) for text in lines[divider + 1 : number]])]
            start = divider = None
    if start is not None:  # it was cut off, so it must fail as code that was cut off does
        yield start, len(lines), Passage("\n    ".join([signature, *lines[start:]]))


def _diffs(lines: list[str], visible: list[str], is_labelled: bool) -> Iterator[_Found]:
    if is_labelled:
        yield 0, len(lines), _hunks(lines)
        return
    end = 0
    for number, line in enumerate(visible):
        if number >= end and (line.startswith("@@") or _is_a_change(line)):
            start, done, end = number, end, number + 1
            while start > done and not line.startswith("@@") and _fits_in_a_diff(lines[start - 1]):
                start -= 1
            while end < len(lines) and _goes_on(lines[end], lines[end - 1]):
                end += 1
            yield start, end, _hunks(lines[start:end])


def _is_a_change(line: str) -> bool:
    """`- x = 1` may be an item of a list, so a removal counts only with its indent."""
    return line.startswith(("+", "-  ", "-\t")) and is_code(line[1:].partition("#")[0].strip())


def _fits_in_a_diff(line: str) -> bool:
    return line.startswith((KEPT, REMOVED, ADDED, "@@", "\\")) or is_definition(line)


def _goes_on(line: str, above: str) -> bool:
    """After an empty line, a list in the prose must not be taken for more of the diff."""
    if not line or above:
        return not line or _fits_in_a_diff(line)
    return line.startswith(("@@", "  ", "+")) or _is_a_change(line)


def _hunks(lines: list[str]) -> _Edit:
    hunks = [Hunk([])]
    for line in lines:
        if header := _HUNK_HEADER.match(line):
            hunks.append(Hunk([], int(header[1]) if header[1] else None))
        elif line.strip() == "...":  # stands for lines that were left out
            hunks.append(Hunk([]))
        elif not _FILE_HEADER.match(line):
            hunks[-1].lines.append(
                (line[0], line[1:]) if line[:1] in (KEPT, REMOVED, ADDED) else (KEPT, line)
            )
    return [hunk for hunk in hunks if any(sign != KEPT for sign, _ in hunk.lines)]
