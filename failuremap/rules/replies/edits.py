"""Applies each diff or SEARCH/REPLACE block in a reply to `broken`, and puts the result in the edit's place.

A hunk is a list of lines, each after its sign: a space if it is kept, `-` if removed, and `+` if added.
"""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress

from failuremap.rules.replies.markup import Passage
from failuremap.rules.replies.source import TOO_ODD, Prompt, indent_of, masked, split, tree_of

_SEARCH, _DIVIDER, _REPLACE = r"^ *<{5,9} ?SEARCH.*\n", r"^ *={5,9} *\n", r"^ *>{5,9} ?REPLACE.*\n"
_REPLACEMENTS = rf"(?:{_SEARCH}(?s:.*?)(?:{_REPLACE}\n*|\Z))+"
# Lines that could stand in a diff. After an empty line, a function or an item of a list is not one.
_DIFF = r"(?:^(?:[-+ \\]|@@|def ).*\n(?:\n+(?![-+] \S|def ))?)+"
_SIGN_OF_A_DIFF = re.compile(r"^(?:@@|\+(?:  |\t|[a-z])|-.*\n\+)", re.MULTILINE)
_MOST_LINES, _MOST_HUNKS = 1000, 50


def with_edits_applied(passages: Iterable[Passage], prompt: Prompt) -> Iterator[Passage]:
    """The passages, with each edit replaced by the code that it produces.

    An edit is applied to the result of the one before. If it does not match there, it is applied to `broken`.
    """
    versions: list[str] = []
    count = 0
    for passage in passages:
        for text in _cut_at_edits(passage):
            hunks = _hunks(text, is_a_diff=passage.language in ("diff", "patch"))
            count += len(hunks)
            if hunks and count <= _MOST_HUNKS and text.count("\n") <= _MOST_LINES:
                versions = _edited(versions, hunks) or _edited(_spellings(prompt), hunks)
                yield from (Passage(code, "python") for code in versions[:1])
            elif re.match(_SEARCH, text):  # a cut-off edit is kept as a body, to fail as a syntax error
                yield Passage(f"{prompt.signature}\n{textwrap.indent(text, '    ')}")
            elif not hunks:
                yield Passage(text, passage.language)


def _cut_at_edits(passage: Passage) -> list[str]:
    parts = split(_REPLACEMENTS, passage.text)
    if len(parts) == 1 and passage.language is None and _SIGN_OF_A_DIFF.search(masked(passage.text)):
        parts = split(_DIFF, passage.text)
    return [part for part in parts if part.strip()]


def _hunks(text: str, *, is_a_diff: bool) -> list[list[str]]:
    """The hunks of an edit. Empty if the text is not an edit, or is a SEARCH/REPLACE that was cut off."""
    if re.match(_SEARCH, text):
        *blocks, rest = re.split(f"(?m){_REPLACE}", text)
        return [] if rest.strip() else [_replacement(block.lstrip("\n")) for block in blocks]
    if not (is_a_diff or _SIGN_OF_A_DIFF.search(masked(text))):
        return []
    parts = re.split(r"(?m)^(?:@@|--- |\+\+\+ |\*\*\* ).*\n", text)
    signed = (re.sub(r"(?m)^(?![-+ ])", " ", part) for part in parts if re.search(r"(?m)^[-+]", part))
    return [part.split("\n") for part in signed]


def _replacement(block: str) -> list[str]:
    old, *new = re.split(f"(?m){_DIVIDER}", block, maxsplit=1)
    return [f"-{line}" for line in old.splitlines()[1:]] + [f"+{line}" for line in "".join(new).splitlines()]


def _spellings(prompt: Prompt) -> list[str]:
    """The forms of `broken` that an edit may have been written against.

    They are the author's text and the text that prompts show, each also with the helpers above it.
    """
    spellings = [prompt.broken]
    with suppress(*TOO_ODD):
        spellings += [ast.unparse(module)] if (module := tree_of(prompt.broken)) else []
    return spellings + [f"{prompt.helpers}\n{text}" for text in spellings]


def _edited(versions: list[str], hunks: list[list[str]]) -> list[str]:
    for hunk in hunks:
        versions = [result for code in versions if (result := _applied(hunk, code))]
    return versions


def _applied(hunk: list[str], code: str) -> str | None:
    """The code with the hunk applied, or None if the hunk does not match.

    Models miscount lines and change spacing, so the hunk is located by its text alone.
    """
    source = re.split(r"\n(?=[ \t]*\S)", code.strip("\n"))  # an empty line goes with the one above it
    have = [_squeezed(line) for line in source]
    # Drop context lines that are not in the code: they come from the script around it.
    hunk = [line for line in hunk if line[0] != " " or _squeezed(line) in have]
    hunk = [line for line in hunk if line.rstrip() not in ("", "-")]
    old, new = ([line[1:] for line in hunk if line[0] != sign] for sign in "+-")
    if not old:  # with no line to match, only unindented code can be placed: at the top
        return None if indent_of("".join(new)) else "\n".join([*new, code])
    wanted = [_squeezed(line) for line in old]
    starts = [n for n in range(len(have)) if have[n : n + len(old)] == wanted]
    if not starts:  # a search may be for a part of a line
        return code.replace("\n".join(old), "\n".join(new), 1) if "\n".join(old) in code else None
    start = min(starts, key=lambda n: indent_of(source[n]) != indent_of(old[0]))
    return "\n".join([*source[:start], *_patched(iter(source[start:]), hunk)]) + "\n"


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
