"""Finding the blocks of code in a reply. A line of prose separates two blocks, just as a fence does."""

import keyword
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.markup import Passage
from failuremap.rules.replies.source import Chunk, indent_of, lines_of, shape_of, tree_of

INDENT = "    "
_PYTHON = re.compile(r"|i?py(?:thon)?\d*")
_KEYWORD = rf"(?:{'|'.join(keyword.kwlist)}|match|case|type)\b"
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +\w+ *(?:[(\[:]|$)")
_STATEMENT = re.compile(
    r"""
    (?: import | from | if | while | with | assert | del | global | async | match ) \  | for\ .*\ in\b
    | (?: return | raise | yield | pass | try ) \b | @\w | ["'] | \.\.\.$
    | (?!\d) (?: [\w.]++ [(\[] | [\w(\[] [^=`]*+ = )    # a call, or an assignment
    """,
    re.VERBOSE,
)
# Python never has two names or values side by side, and a sentence nearly always has.
_TWO_WORDS = re.compile(rf"""(?:\b(?!{_KEYWORD})\w++|[)\]\0]) ++(?!{_KEYWORD})\w++(?![\0"'])""")
_GOES_ON = re.compile(r"[ \t)\]}]|(?:else|elif|except|finally)\b")
_MOST_BLOCKS = 200


@dataclass(frozen=True, eq=False)
class Block:
    chunks: list[Chunk]
    opens_the_reply: bool
    is_left_open: bool
    """Whether the reply ends inside this block, so that the block may have been cut off."""


def blocks_in(passages: Iterable[Passage], reply: str) -> list[Block]:
    """The blocks of code in the passages. A fence in another language counts only if it defines `solve`."""
    found = [
        (chunks, language is not None)
        for text, language in passages
        if _PYTHON.fullmatch(language or "") or f"def {ENTRY_POINT}(" in text
        for chunks in _stretches_of_code(text, is_fenced=language is not None)
    ]
    reply, kept = reply.strip(), found[:1] + found[1:][-_MOST_BLOCKS:]
    return [_block(chunks, reply, is_fenced=is_fenced) for chunks, is_fenced in kept]


def _block(chunks: list[Chunk], reply: str, *, is_fenced: bool) -> Block:
    code = "".join(chunk.text for chunk in chunks).strip()
    # Outside a fence, a last line such as `n = 4 -> 10` is prose, and not code that was cut off.
    is_left_open = (is_fenced or chunks[-1].is_definition) and reply.endswith(code)
    return Block(_realigned(chunks[0]) + chunks[1:], reply.startswith(code), is_left_open)


def _stretches_of_code(text: str, *, is_fenced: bool) -> Iterator[list[Chunk]]:
    groups: list[list[str]] = []
    comments: list[str] = []  # and empty lines, which go with the code below them
    above, depth = "", 0
    for line in lines_of(text):
        shape = shape_of(line)
        if not shape:
            comments += [line] if groups or comments or line.strip() else []
            continue
        # After an empty line, an open bracket is taken never to close.
        is_continued = above.startswith("@") or above.endswith("\\") or (depth > 0 and not comments)
        if groups and (is_continued or _GOES_ON.match(shape)):
            groups[-1] += [*comments, line]
        elif _is_code(shape, is_fenced=is_fenced):
            groups.append([*comments, line])
            depth = 0
        elif groups:
            yield [Chunk("".join(group)) for group in groups]
            groups = []
        comments, above = [], shape
        depth += sum(map(shape.count, "([{")) - sum(map(shape.count, ")]}"))
    if groups:
        groups[-1] += comments
        yield [Chunk("".join(group)) for group in groups]


def _is_code(shape: str, *, is_fenced: bool) -> bool:
    """Whether a line is code rather than prose.

    In a fence or an indent, even a line such as `retrun x` counts, so that its syntax error is reported.
    """
    words = shape.lstrip()
    if _DEFINITION.match(words) or (words[0].islower() and (is_fenced or shape.startswith((INDENT, "\t")))):
        return True
    return bool(_STATEMENT.match(words)) and not _TWO_WORDS.search(words)


def _realigned(first: Chunk) -> list[Chunk]:
    """Fix a block's indent: put back the first indent of a stripped body, or take off a needless one."""
    margin = indent_of(first.shape)
    if not margin and not first.tree and first.name != ENTRY_POINT:
        return [Chunk(INDENT + first.text) if tree_of(f"if True:\n{INDENT}{first.text}") else first]
    if margin and not first.returns and (margin == " " or "def " in first.shape):
        text = "".join(line.removeprefix(margin) for line in lines_of(first.text))
        return [chunk for stretch in _stretches_of_code(text, is_fenced=True) for chunk in stretch] or [first]
    return [first]
