"""A script as highlighted HTML, with numbered lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from failuremap.output.escaping import inert_lines

_LARGEST_HIGHLIGHTED = 100_000
# The lexer's patterns are slow on a very long line, and on a long run of blank ones.
_LONGEST_LINE = 2_000
_MANY_BLANKS = re.compile(r"(?:\n *){50}")
_BEFORE_A_DEFINITION = re.compile(r"(?<=[^\\]\n)(?=def |class )")
_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


def _highlighted(source: str) -> list[str]:
    """The HTML of each line."""
    lines = inert_lines(source)
    code = "\n".join(lines) + "\n"
    if len(code) > _LARGEST_HIGHLIGHTED or max(map(len, lines)) > _LONGEST_LINE or _MANY_BLANKS.search(code):
        return list(map(escape, lines))
    return "".join(map(_highlighted_part, _parts(code))).split("\n")[: len(lines)]


def numbered(source: str, anchor: str) -> Markup:
    """The script as HTML in which each line has an id, such as `broken-L3`.

    The style sheet draws the line numbers, so they are not copied with the text.
    """
    return Markup(
        "".join(
            f'<span id="{anchor}-L{number}"><a href="#{anchor}-L{number}" data-line="{number}" '
            f'tabindex="-1"></a>{line}\n</span>'
            for number, line in enumerate(_highlighted(source), 1)
        )
    )


def _parts(code: str) -> Iterator[str]:
    """Cut a script before its definitions, so that parts that the stages share are highlighted only once.

    Highlighting takes most of a build's time, and the stages share all but `solve`.
    """
    held, doubles, singles = [], 0, 0
    for part in _BEFORE_A_DEFINITION.split(code):
        held.append(part)
        doubles, singles = doubles + part.count('"""'), singles + part.count("'''")
        if doubles % 2 == singles % 2 == 0:
            yield "".join(held)
            held = []
    if held:
        yield "".join(held)


@lru_cache(maxsize=64)
def _highlighted_part(code: str) -> str:
    return highlight(code, _LEXER, _FORMATTER)
