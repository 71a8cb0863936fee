"""Searches and edits text that is not parsed, while passing over its strings and comments.

The text may be a model's reply: part prose, faulty, or too large to parse.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, pairwise

# Python's tokenizer cannot find these: the text is part prose, where a quote may never be closed.
_LONG_STRING = r"""(?<!\\)("{3}|'{3})(?:\\.|(?!\1)[^\\])*+\1(?!\w)"""
_DOUBLE_QUOTED = r'(?<!\\)"(?!"")(?:\\.|[^"\\\n])*+"'
_SINGLE_QUOTED = r"(?:(?<![\w\\])|(?<=\b[bfr])|(?<=\b[bfr]{2}))'(?!'')(?:\\.|[^'\\\n])*+'(?!\w)"  # not "it's"
_INLINE_CODE = r"(?<!`)`[^`\n]++`(?!`)"
# An end token or fence that touches a comment's last word, as in `# fixed<|endoftext|>`, ends the comment.
_COMMENT = r"#(?:(?!(?<=[\w.)!])(?:<[|\uff5c]|<eos>|<end_|</s>|</answer>|```$))[^\n])*+"
_QUOTED = re.compile(
    f"(?ms)(?=[\"'`#])(?:{_LONG_STRING}|{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_INLINE_CODE}|{_COMMENT})"
)
_LINE, _PAGE = re.compile(r".*+\n|.+"), re.compile(r"(?s:.{1,10000}).*\n?")


@lru_cache(maxsize=2)  # most steps leave the text as it was
def masked(text: str) -> str:
    """The text with the inside of each string and comment, even its newlines, turned into NULs.

    Offsets stay the same, so a match in the copy can be used on the original.
    """
    return _QUOTED.sub(lambda found: found[0][0].ljust(len(found[0]), "\0"), text)


def masked_for(pattern: str, text: str) -> str:
    """The masked text, or nothing if the pattern is not even in its strings, which is quicker to find out."""
    return masked(text) if re.search(pattern, text, re.MULTILINE) else ""


def shape_of(code: str) -> str:
    """The code without comments, empty lines and the insides of strings."""
    lines = re.sub(r"#.*", "", masked(code)).rstrip()
    return re.sub(r"(?<!\s)\s+\n", "\n", lines).lstrip("\n")


def split(pattern: str, text: str) -> Iterator[str]:
    """Like `re.split`, with the matches at the odd places. It never matches in a string or a comment."""
    start = 0
    for found in re.finditer(pattern, masked_for(pattern, text), re.MULTILINE):
        yield text[start : found.start()]
        yield text[found.start() : (start := found.end())]
    yield text[start:]


def with_each_line(change: Callable[[str], str], text: str) -> str:
    """The text with each line changed. A string that spans lines is kept within one of them."""
    done, pages = 0, []
    for lines in _pages(masked(text)):
        cuts = [*accumulate(map(len, lines), initial=done)]
        pages.append("".join(change(text[start:end]) for start, end in pairwise(cuts)))
        done = cuts[-1]
    return "".join(pages)


def lines_of(text: str) -> Iterator[str]:
    return chain.from_iterable(_pages(text))


def _pages(text: str) -> Iterator[list[str]]:
    """The lines, some at a time: all the lines of a text can take thirty times its memory."""
    return (_LINE.findall(page[0]) for page in _PAGE.finditer(text))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
