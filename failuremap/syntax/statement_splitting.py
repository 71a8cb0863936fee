"""Finds where the top-level statements of a text start and end.

Code that has been parsed is cut by its tree. `rough_pieces` guesses the same cuts without parsing, for a
cache. `stretches_of_code` is for a text that may not parse at all.
"""

from __future__ import annotations

import ast
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from failuremap.syntax.masking import lines_of, masked

_CLAUSE = r"(?:else|elif|except|finally)\b"  # unindented, and yet part of the statement above
_BEFORE_A_STATEMENT = re.compile(rf"\n(?!{_CLAUSE})(?=[A-Za-z_])".encode())
_BELONGS_ABOVE = re.compile(rf"[ \t)\]}}]|{_CLAUSE}")
_SOURCE_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")


def source_lines(source: str) -> list[str]:
    """The lines as Python counts them, with their ends. `str.splitlines` also cuts at form feeds and more."""
    return _SOURCE_LINE.findall(source)


def line_span(node: ast.stmt | ast.expr) -> slice:
    """Which of the `source_lines` the node is on, with its decorators."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return slice(first - 1, node.end_lineno)


def exact_text(node: ast.stmt, source: str) -> str:
    """A statement as it was written, with no comment from before or after it."""
    decorators = (ast.get_source_segment(source, item) for item in getattr(node, "decorator_list", ()))
    return "".join(f"@{text}\n" for text in decorators) + (ast.get_source_segment(source, node) or "")


def cut_at_statements(source: str, module: ast.Module) -> list[str]:
    """The whole source in parts. Each has a statement, the comments above it, and any other on its lines."""
    lines = source_lines(source)
    ends = [node.end_lineno for node, after in pairwise(module.body) if node.end_lineno != after.lineno]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *ends, len(lines)])]


def rough_pieces(content: bytes) -> list[bytes]:
    """The source, cut at each line that looks like a new statement. A piece cut wrongly does not compile."""
    return _BEFORE_A_STATEMENT.split(content)


class Stretch(NamedTuple):
    """Lines of code in a text. `cuts` has the offset where each statement starts, and where the last ends."""

    text: str
    cuts: Sequence[int]


def stretches_of_code(text: str, is_code: Callable[[str], bool]) -> Iterator[Stretch]:
    """The statements of a text, in stretches that prose separates. It takes linear time.

    `is_code` tells code from prose. It is given a masked line, without its comment.
    """
    text = text.removesuffix("\n") + "\n"
    cuts = array("l")
    at = end = depth = 0  # from `end` to `at` lie comments and empty lines, which go with the code below them
    is_continued = False
    for masked_line in lines_of(masked(text)):
        start, at = at, at + len(masked_line)
        if not (line := _line(masked_line, is_code)):
            if not cuts and end == start and masked_line.isspace():
                end = at
            continue
        # After an empty line, an open bracket is taken never to close.
        if cuts and (is_continued or line.belongs_above or (depth > 0 and end == start)):
            depth += line.open_brackets
        elif line.is_code:
            cuts.append(end)
            depth = line.open_brackets
        elif cuts:
            cuts.append(end)
            yield Stretch(text, cuts)
            cuts = array("l")
        end, is_continued = at, line.goes_on_below
    if cuts:
        cuts.append(at)
        yield Stretch(text, cuts)


class _Line(NamedTuple):
    is_code: bool
    belongs_above: bool
    goes_on_below: bool
    open_brackets: int


@lru_cache(maxsize=16)
def _line(masked_line: str, is_code: Callable[[str], bool]) -> _Line | None:
    """None for a comment or an empty line."""
    if not (shape := masked_line.partition("#")[0].rstrip()):
        return None
    count = shape.count
    brackets = count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
    goes_on_below = shape[0] == "@" or shape[-1] == "\\"
    return _Line(is_code(shape), bool(_BELONGS_ABOVE.match(shape)), goes_on_below, brackets)
