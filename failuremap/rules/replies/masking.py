"""Hides strings and comments, since a tag or a fence in one of them belongs to the code.

Python's tokenizer cannot do this: the text is part prose, where a quote may never be closed.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

HIDDEN = "\0"

# A lone triple quote in a sentence follows a word, and what seems to close it is followed by one.
_LONG_STRING = r"""
    (?: (?<![A-Za-z]\ ) | (?<=return\ ) | (?<=yield\ ) | (?<=else\ ) | (?<=\b(?:in|or|if)\ ) ) (?<!\\)
    (?P<quotes> "{3} | '{3} ) (?: \\. | (?!(?P=quotes)) [^\\] )*+ (?P=quotes) (?!\w)
"""
_DOUBLE_QUOTED = r""" (?<!\\) " (?: \\. | [^"\\\n] )*+ " """
# The apostrophe in "it's" opens no string, but the one in "f'{x}'" does.
_SINGLE_QUOTED = r"""
    (?: (?<![\w\\]) | (?<=\b[bfruBFRU]) | (?<=\b[bfrBFR]{2}) ) ' (?: \\. | [^'\\\n] )*+ ' (?!\w)
"""
# A mark that touches a comment's last word, as in `# fixed<|endoftext|>`, ends the comment.
_COMMENT = r"""
    \# (?: (?! (?<=[\w.)!]) (?: <[|\uff5c] | <end_ | <eos> | </s> | (?: ``` | </answer> | \[/PYTHON] ) $ ) )
    [^\n] )*+
"""
_INLINE_CODE = r" (?<!`) ` [^`\n]++ ` (?!`) "
_QUOTED = re.compile(
    rf"""(?=["'\#`]) (?: {_LONG_STRING}|{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_COMMENT}|{_INLINE_CODE} )""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


@lru_cache(maxsize=1)  # most steps leave the text as it was
def masked(text: str) -> str:
    """A copy with the same offsets and lines, where a string or a comment shows only its first character."""
    return _QUOTED.sub(lambda found: found[0][0] + _hidden(found[0][1:]), text)


def replaced(pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str], text: str) -> str:
    """As `pattern.sub`, but not within strings and comments."""
    if not pattern.search(text):
        return text
    parts, done = [], 0
    for found in pattern.finditer(masked(text)):
        parts += [text[done : found.start()], replacement(found)]
        done = found.end()
    return "".join(parts) + text[done:]


def _hidden(text: str) -> str:
    return "\n".join(HIDDEN * len(line) for line in text.split("\n"))
