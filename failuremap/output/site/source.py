"""A script as highlighted HTML."""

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
_LONGEST_LINE = 2_000  # the lexer's patterns are slow on longer ones
_BEFORE_A_DEFINITION = re.compile(r"(?<=[^\\]\n)(?=def |class )")
_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


def highlighted(source: str) -> Markup:
    lines = inert_lines(source)
    code = "\n".join(lines) + "\n"
    if len(code) > _LARGEST_HIGHLIGHTED or max(map(len, lines)) > _LONGEST_LINE:
        return escape(code)
    return Markup("".join(map(_highlighted_part, _parts(code))))


def _parts(code: str) -> Iterator[str]:
    """Lexing is most of a build, and a record's stages share all but `solve`."""
    held = ""
    for part in _BEFORE_A_DEFINITION.split(code):
        held += part
        if held.count('"""') % 2 == held.count("'''") % 2 == 0:
            yield held
            held = ""
    if held:
        yield held


@lru_cache(maxsize=64)
def _highlighted_part(code: str) -> str:
    return highlight(code, _LEXER, _FORMATTER)
