"""Finding the blocks of code in a reply. A line of prose separates two blocks, just as a fence does."""

import keyword
import re
from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.limits import MOST_CHUNKS, MOST_TOKENS, ends_of, tokens_in
from failuremap.rules.replies.markup import Passage
from failuremap.rules.replies.source import Chunk, indent_of, lines_of, masked, tree_of, with_each_line

INDENT = "    "
_PYTHON = re.compile(r"|i?py(?:thon)?\d*")
_KEYWORD = rf"(?:{'|'.join(keyword.kwlist)}|match|case|type)\b"
_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +\w+ *(?:[(\[:]|$)")
_STATEMENT = re.compile(
    r"""
    (?: import | from | if | while | with | assert | del | global | async | match ) \  | for\ .*\ in\b
    | (?: return | raise | yield | pass | try ) \b | @[\w(] | ["'] | \.\.\.$
    | (?!\d) (?: [\w.]++ [(\[] | [\w(\[] [^=`]*+ = )    # a call, or an assignment
    """,
    re.VERBOSE,
)
# Python never has two names or values side by side, and a sentence nearly always has.
_TWO_WORDS = re.compile(rf"""(?:\b(?!{_KEYWORD})\w++|[)\]\0]) ++(?!{_KEYWORD})\w++(?![\0"'])""")
_GOES_ON = re.compile(r"[ \t)\]}]|(?:else|elif|except|finally)\b")
_COMPOUND = re.compile(r"(?:if|for|while|try|with|match)\b")
_LANDMARK = re.compile(rf"(?m)^(?:(?:async +)?def +{ENTRY_POINT}\b|{ENTRY_POINT} *=|return\b)")
_MOST_BLOCKS, _MOST_OPAQUE_CHUNKS = 200, 6
_TOKENS_FOR_A_CHUNK = 8  # what it costs besides its own


@dataclass(frozen=True, eq=False)
class Block:
    chunks: list[Chunk]
    opens_the_reply: bool
    is_left_open: bool
    """Whether the reply ends inside this block, so that the block may have been cut off."""
    is_fenced: bool


class _Stretch(NamedTuple):
    """Lines of code in a text. `cuts` has the offset where each chunk starts, and where the last ends."""

    text: str
    cuts: Sequence[int]
    is_fenced: bool


def blocks_in(passages: Iterable[Passage], reply: str) -> list[Block]:
    """The blocks of code in the passages. A fence in another language counts only if it defines `solve`."""
    found = (
        stretch
        for text, language in passages
        if _PYTHON.fullmatch(language or "") or f"def {ENTRY_POINT}(" in text
        for stretch in _stretches_of_code(text, is_fenced=language is not None)
    )
    kept, reply = ends_of(found, 1, _MOST_BLOCKS), reply.strip()
    is_crowded = sum(len(stretch.cuts) for stretch in kept) > MOST_CHUNKS
    texts = [_texts(stretch, MOST_CHUNKS // (len(kept) if is_crowded else 1)) for stretch in kept]
    chunks = iter(_within_the_budget([text for own in texts for text in own]))
    return [
        _block([*islice(chunks, len(own))], reply, is_fenced=stretch.is_fenced)
        for own, stretch in zip(texts, kept, strict=True)
    ]


def _block(chunks: list[Chunk], reply: str, *, is_fenced: bool) -> Block:
    code = "".join(chunk.text for chunk in chunks).strip()
    # Outside a fence, a last line such as `n = 4 -> 10` is prose, and not code that was cut off.
    is_left_open = (is_fenced or chunks[-1].is_definition) and reply.endswith(code)
    return Block(_realigned(chunks[0]) + chunks[1:], reply.startswith(code), is_left_open, is_fenced)


def _texts(stretch: _Stretch, most: int) -> list[str]:
    """The text of each chunk. If there are too many, only those that may start an answer stay apart."""
    text, cuts, _ = stretch
    if len(cuts) > most:
        marks = _LANDMARK.finditer(masked(text), cuts[0], cuts[-1])
        places = [1, len(cuts) - 1, *(bisect(cuts, mark.start()) for mark in ends_of(marks, 1, most // 3))]
        cuts = sorted({cut for place in places for cut in cuts[place - 1 : place + 1]})
    return [text[start:end] for start, end in pairwise(cuts)]


def _within_the_budget(texts: list[str]) -> list[Chunk]:
    """A chunk for each text. Those of `solve` get the budget first, and the later before the earlier."""
    chunks, room = [Chunk(text, is_opaque=True) for text in texts], MOST_TOKENS
    for _, place in sorted(((bool(_LANDMARK.search(text)), n) for n, text in enumerate(texts)), reverse=True):
        if (cost := tokens_in(texts[place], room) + _TOKENS_FOR_A_CHUNK) <= room:
            chunks[place] = Chunk(texts[place])
            room -= cost
    return chunks


def _stretches_of_code(text: str, *, is_fenced: bool) -> Iterator[_Stretch]:
    text = text.removesuffix("\n") + "\n"
    cuts = array("l")
    at = end = depth = 0  # from `end` to `at` lie comments and empty lines, which go with the code below them
    is_continued = False
    for line in lines_of(masked(text)):
        start, at = at, at + len(line)
        if not (kind := _kind_of(line, is_fenced)):
            if not cuts and end == start and line.isspace():
                end = at
            continue
        is_code, goes_on, continues, brackets = kind
        # After an empty line, an open bracket is taken never to close.
        if cuts and (is_continued or goes_on or (depth > 0 and end == start)):
            depth += brackets
        elif is_code:
            cuts.append(end)
            depth = brackets
        elif cuts:
            cuts.append(end)
            yield _Stretch(text, cuts, is_fenced)
            cuts = array("l")
        end, is_continued = at, continues
    if cuts:
        cuts.append(at)
        yield _Stretch(text, cuts, is_fenced)


@lru_cache(maxsize=16)
def _kind_of(line: str, is_fenced: bool) -> tuple[bool, bool, bool, int] | None:
    """For a masked line: whether it is code, belongs to the line above, and goes on below; its open brackets.

    It is None for a comment or an empty line.
    """
    if not (shape := line.partition("#")[0].rstrip()):
        return None
    count = shape.count
    brackets = count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
    continues = shape[0] == "@" or shape[-1] == "\\"
    return _is_code(shape, is_fenced=is_fenced), bool(_GOES_ON.match(shape)), continues, brackets


def _is_code(shape: str, *, is_fenced: bool) -> bool:
    """Whether a line is code rather than prose.

    In a fence or an indent, even a line such as `retrun x` counts, so that its syntax error is reported.
    """
    words = shape.lstrip()
    if _DEFINITION.match(words) or (words[0].islower() and (is_fenced or shape.startswith((INDENT, "\t")))):
        return True
    return bool(_STATEMENT.match(words)) and not (" " in words and _TWO_WORDS.search(words))


def _realigned(first: Chunk) -> list[Chunk]:
    """Fix a block's indent: put back the first indent of a stripped body, or take off a needless one."""
    margin = indent_of(first.shape)
    if not margin and not first.tree and first.name != ENTRY_POINT:
        indented = replace(first, text=INDENT + first.text)
        if first.is_opaque:
            was_stripped = first.returns and not _COMPOUND.match(first.shape) and "\n " in first.shape
        else:
            was_stripped = tree_of(f"if True:\n{indented.text}") is not None
        return [indented if was_stripped else first]
    if margin and not first.returns and (margin == " " or "def " in first.shape):
        text = with_each_line(lambda line: line.removeprefix(margin), first.text)
        most = _MOST_OPAQUE_CHUNKS if first.is_opaque else MOST_CHUNKS
        stretches = ends_of(_stretches_of_code(text, is_fenced=True), 1, most)
        return [replace(first, text=own) for item in stretches for own in _texts(item, most)] or [first]
    return [first]
