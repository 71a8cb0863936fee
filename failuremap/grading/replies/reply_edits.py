"""Applies each diff or SEARCH/REPLACE block in a reply to `broken`, and puts the result in the edit's place.

A hunk is a list of lines, each after its sign: a space if it is kept, `-` if removed, and `+` if added.
"""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.chunks import (
    MOST_CHARACTERS,
    chunks_of,
    ends_of,
    tree_of,
)
from failuremap.grading.replies.code_blocks import Passage
from failuremap.syntax.masking import indent_of, masked, split
from failuremap.syntax.parsing import SOURCE_ERRORS

_SEARCH, _DIVIDER, _REPLACE = r"^ *<{5,9} ?SEARCH.*\n", r"^ *={5,9} *\n", r"^ *>{5,9} ?REPLACE.*\n"
_REPLACEMENTS = rf"(?:{_SEARCH}(?s:.*?)(?:{_REPLACE}\n*|\Z))+"
# Lines that could stand in a diff. After an empty line, a function or an item of a list is not one.
_DIFF = r"(?:^(?:[-+ \\]|@@|def ).*\n(?:\n+(?![-+] \S|def ))?)++"
_SIGN_OF_A_DIFF = re.compile(r"^(?:@@|\+(?:  |\t|[a-z])|-.*\n\+)", re.MULTILINE)
_CHANGED_LINE = re.compile(r"^(?!--- |\+\+\+ )[-+]", re.MULTILINE)
_MOST_LINES, _MOST_HUNKS, _MOST_PARTS = 1000, 50, 5
_FIRST_PARTS, _LAST_PARTS = 200, 2000
_CHARACTERS_FOR_A_LINE = 50  # what it costs besides its own


class _Result(NamedTuple):
    """Edited code, with how many hunks matched only a part of a line, and how much context was not found."""

    partial_lines: int
    unknown_lines: int
    code: str


def with_edits_applied(passages: Iterable[Passage], spec: RepairSpec, earlier: str | None) -> list[Passage]:
    """The passages, with each edit replaced by the code that it produces.

    An edit is applied to the result of the one before, or to the code of an `earlier` reply. If it does not
    match there, it is applied to `broken`.
    """
    versions = [earlier, f"{spec.helpers}\n{earlier}"] if earlier else []
    found: list[Passage] = []
    results: list[int] = []  # their places among those found
    count, size = 0, len(earlier or "")
    parts = (part for passage in passages for part in cut_at_edits(passage))
    for text, language in ends_of(parts, _FIRST_PARTS, _LAST_PARTS):
        if not is_an_edit(text, is_a_diff=language in ("diff", "patch")):
            if re.match(_SEARCH, text):  # a cut-off edit is kept as a body, to fail as a syntax error
                text, language = f"{spec.signature}\n{textwrap.indent(text, '    ')}", None
            found.append(Passage(text, language))
        elif count < _MOST_HUNKS and (lines := text.count("\n")) <= _MOST_LINES:
            hunks = hunks_in(text)
            size += len(text) + _CHARACTERS_FOR_A_LINE * lines
            count += len(hunks) * (1 + size // MOST_CHARACTERS)  # each takes longer as the code grows
            if count <= _MOST_HUNKS and (edited := _best_edited(versions, hunks, spec)):
                versions = edited
                results.append(len(found))
                found.append(Passage(versions[0], "python"))
    superseded = results[:-2]  # the last may only undo the one before
    return [passage for place, passage in enumerate(found) if place not in superseded]


def cut_at_edits(passage: Passage) -> Iterator[Passage]:
    text, language = passage
    parts: Iterable[str] = [text]
    if "SEARCH" in text and re.search(_SEARCH, masked(text), re.MULTILINE):
        parts = split(_REPLACEMENTS, text)
    elif language is None and _looks_like_a_diff(text):
        parts = split(_DIFF, text)
    return (Passage(part, language) for part in parts if part.strip())


def _looks_like_a_diff(text: str) -> bool:
    return bool(_SIGN_OF_A_DIFF.search(text) and _SIGN_OF_A_DIFF.search(masked(text)))


def is_an_edit(text: str, *, is_a_diff: bool) -> bool:
    """Whether the text is a diff, or a SEARCH/REPLACE that was not cut off."""
    if re.match(_SEARCH, text):
        return bool(re.search(rf"(?m){_REPLACE}\s*+\Z", text))
    return (is_a_diff or _looks_like_a_diff(text)) and bool(_CHANGED_LINE.search(text))


def hunks_in(text: str) -> list[list[str]]:
    if re.match(_SEARCH, text):
        return [_replacement(block.lstrip("\n")) for block in re.split(f"(?m){_REPLACE}", text)[:-1]]
    parts = re.split(r"(?m)^(?:@@|--- |\+\+\+ |\*\*\* ).*\n", text)
    signed = (re.sub(r"(?m)^(?![-+ ])", " ", part) for part in parts if re.search(r"(?m)^[-+]", part))
    return [part.split("\n") for part in signed]


def _replacement(block: str) -> list[str]:
    old, *new = re.split(f"(?m){_DIVIDER}", block, maxsplit=1)
    return [f"-{line}" for line in old.splitlines()[1:]] + [f"+{line}" for line in "".join(new).splitlines()]


def _best_edited(versions: list[str], hunks: list[list[str]], spec: RepairSpec) -> list[str]:
    """The results of an edit, with the best match first."""
    chained, fresh = _edited(versions, hunks), _edited(_spellings_of(spec), hunks)
    is_chained = chained and not (fresh and fresh[0].partial_lines < chained[0].partial_lines)
    return [result.code for result in (chained if is_chained else fresh)]


@lru_cache(maxsize=8)
def _spellings_of(spec: RepairSpec) -> tuple[str, ...]:
    """The forms of `broken` that an edit may have been written against.

    They are `solve` as its author wrote it and as prompts show it, and then likewise with the helpers.
    """
    functions, scripts = [spec.broken], []
    with suppress(*SOURCE_ERRORS):
        functions += [ast.unparse(module)] if (module := tree_of(spec.broken)) else []
        scripts += [_as_written(spec)] if spec.source else []
    scripts += [f"{spec.helpers}\n{text}" for text in functions]
    return tuple(dict.fromkeys(functions + scripts))


def _as_written(spec: RepairSpec) -> str:
    """The helpers and `solve`, with their own order, comments and layout.

    The rest of the script is left out, so that no edit can bring a check's data into a repair.
    """
    script = re.sub(r"\r\n?", "\n", spec.source.removeprefix("\ufeff"))
    module, given = tree_of(script), tree_of(f"{spec.helpers}\n{spec.broken}")
    if not (module and given):
        return spec.broken
    shown = set(map(ast.dump, given.body))
    chunks = chunks_of(script, module)
    return "".join(
        chunk.text for chunk in chunks if chunk.tree and shown.issuperset(map(ast.dump, chunk.tree.body))
    )


def loosely_edited(code: str, hunk: list[str]) -> str | None:
    """The code with a hunk that may have other spacing, or lines that the code lacks; or None."""
    return next((result.code for result in _edited([code], [hunk])), None)


def _edited(versions: Iterable[str], hunks: list[list[str]]) -> list[_Result]:
    results = [_Result(0, 0, code) for code in versions]
    for hunk in hunks:
        results = [
            after for before in results if (after := _applied(hunk, before) or _in_parts(hunk, before))
        ]
    return sorted(results, key=lambda result: (result.partial_lines, result.unknown_lines))


def _in_parts(hunk: list[str], result: _Result) -> _Result | None:
    """Apply a hunk to one top-level statement at a time, since it may show them in another order."""
    starts = [place for place, line in enumerate(hunk) if re.match(r" [\w@]", line)]
    parts = (hunk[start:end] for start, end in pairwise([0, *starts, len(hunk)]))
    changing = [part for part in parts if any(line.startswith(("-", "+")) for line in part)]
    if not starts or not 0 < len(changing) <= _MOST_PARTS:
        return None
    for part in changing:
        if not (after := _applied(part, result)):
            return None
        result = after
    return result


def _applied(hunk: list[str], before: _Result) -> _Result | None:
    """The code with the hunk applied, or None if the hunk does not match.

    Models miscount lines and change spacing, so the hunk is located by its text alone.
    """
    partial_lines, unknown_lines, code = before
    source = re.split(r"\n(?=[ \t]*\S)", code.strip("\n"))  # an empty line goes with the one above it
    have = [_squeezed(line) for line in source]
    known = set(have)
    whole = [line for line in hunk if line.rstrip() not in ("", "-")]
    # Drop context lines that are not in the code: they come from the script around it.
    hunk = [line for line in whole if line[0] != " " or _squeezed(line) in known]
    unknown_lines += len(whole) - len(hunk)
    old, new = ([line[1:] for line in hunk if line[0] != sign] for sign in "+-")
    if not old:  # with no line to match, only unindented code can be placed: at the top
        return (
            None
            if indent_of("".join(new))
            else _Result(partial_lines, unknown_lines, "\n".join([*new, code]))
        )
    wanted = [_squeezed(line) for line in old]
    starts = [n for n, line in enumerate(have) if line == wanted[0] and have[n : n + len(old)] == wanted]
    if starts:
        start = min(starts, key=lambda n: indent_of(source[n]) != indent_of(old[0]))
        lines = [*source[:start], *_patched(iter(source[start:]), hunk)]
        return _Result(partial_lines, unknown_lines, "\n".join(lines) + "\n")
    if "\n".join(old) in code:  # a search may be for a part of a line
        return _Result(partial_lines + 1, unknown_lines, code.replace("\n".join(old), "\n".join(new), 1))
    return None


def _patched(source: Iterator[str], hunk: list[str]) -> Iterator[str]:
    indents = None  # of the first removed line, in the hunk and in the code
    for sign, text in ((line[0], line[1:]) for line in hunk):
        if sign == " ":
            yield next(source)
        elif sign == "-":
            removed = next(source)
            indents = indents or (indent_of(text), indent_of(removed))
        else:
            yield text.replace(*indents, 1) if indents and text.startswith(indents[0]) else text
    yield from source


def _squeezed(line: str) -> str:
    return "".join(line.split())
