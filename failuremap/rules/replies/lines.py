"""Tells code from prose by the look of each line, which also works on code that does not parse."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable
from typing import NamedTuple

from failuremap.rules.replies.masking import HIDDEN, masked

_WORD = rf"\b(?!(?:{'|'.join(keyword.kwlist)}|match|case|type)\b)\w++(?![\"'])"
# Python never has two names or values side by side, and a sentence nearly always has.
_TWO_WORDS = re.compile(rf"(?:{_WORD}|[)\]{HIDDEN}]) ++{_WORD}")
_SENTENCE = re.compile(rf"{_TWO_WORDS.pattern}(?: ++{_WORD}|[.:!?]$)")
_DEFINITION = re.compile(r"(?:async +)?def +\w+ *(?:[(\[:]|$)|class +\w+ *(?:[(\[:]|$)")
_RETURN = re.compile(r"return\b")
_BRACKET_OR_BACKSLASH = re.compile(r"[][(){}\\]")
_STATEMENT = re.compile(
    r"""
    (?: import | if | elif | while | with | assert | del | global | nonlocal | await | async ) [ (\[]
    | (?: raise | yield | except ) \b | (?: try | else | finally ) \ *: | (?: pass | \.\.\. ) $
    | from \ +[\w.]+ \ +import \b | for \b .* \b in \b | match \ .*:$ | @\w | [bfruBFRU]{0,2} ["']
    | (?!\d) [\w.]++ [(\[]                                      # a call, or an item of a table
    | (?!\d) (?: [\w(\[] | \*\w+, ) [^=`]*+ = (?![=>])          # an assignment
    | [(\[] .* (?: \ for\ | [(\[,]$ ) | [(\[] $                 # a comprehension, or a bracket left open
    """,
    re.VERBOSE,
)


class Line(NamedTuple):
    text: str
    shape: str
    """Without its indent and its comment, and with the insides of its strings hidden."""
    indent: int
    continues: bool
    """Whether it goes on with the line above: in a string, in brackets or after a backslash."""

    @property
    def starts_something(self) -> bool:
        return bool(self.shape) and not self.continues

    @property
    def is_in_a_string(self) -> bool:
        return self.indent == 0 and self.shape.startswith(HIDDEN)


def lines_of(text: str) -> list[Line]:
    lines: list[Line] = []
    depth, after_backslash = 0, False
    for line, visible in zip(text.split("\n"), masked(text).split("\n"), strict=True):
        shape, indent = visible.partition("#")[0].strip(), len(visible) - len(visible.lstrip())
        if depth and not indent and (is_definition(shape) or _reads_as_prose(shape, lines[-1])):
            depth = 0  # the bracket was never closed
        continues = depth > 0 or after_backslash or visible.startswith(HIDDEN)
        lines.append(Line(line, shape, indent, continues))
        after_backslash = False
        if _BRACKET_OR_BACKSLASH.search(shape) and (continues or is_code(shape)):
            depth = max(0, depth + sum(map(shape.count, "([{")) - sum(map(shape.count, ")]}")))
            after_backslash = shape.endswith("\\")
    return lines


def _reads_as_prose(shape: str, above: Line) -> bool:
    return (
        bool(_TWO_WORDS.search(shape)) or shape.startswith("```") or (shape[:1].isupper() and not above.text)
    )


def is_definition(shape: str) -> bool:
    return bool(_DEFINITION.match(shape))


def is_code(shape: str) -> bool:
    if _RETURN.match(shape):
        return not _SENTENCE.search(shape)
    return is_definition(shape) or bool(_STATEMENT.match(shape) and not _TWO_WORDS.search(shape))


def may_be_mistyped_code(shape: str) -> bool:
    """Such as `retrun x`, or a line that was cut off after a word."""
    return shape[:1].islower() and not shape.endswith((".", "!", "?")) and not _SENTENCE.search(shape)


def text_of(lines: Iterable[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)
