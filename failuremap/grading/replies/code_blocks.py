"""Finds the blocks of code in a reply.

`without_markup` drops what a chat format adds, `passages_in` cuts the rest at Markdown's fences, and
`blocks_in` finds the code in the passages. A line of prose separates two blocks, just as a fence does.
"""

import keyword
import re
import textwrap
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import NamedTuple

from failuremap.grading.replies.chunks import (
    MOST_CHUNKS,
    MOST_TOKENS,
    Chunk,
    ends_of,
    tokens_in,
    tree_of,
)
from failuremap.syntax.masking import indent_of, masked, masked_for, split, with_each_line
from failuremap.syntax.statement_splitting import Stretch, stretches_of_code

# As in <think>, [THINK] and <|begin_of_thought|>, or a Harmony channel with or without its special tokens.
_THOUGHT = "(?:(?:seed:)?think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratch_?pad)"
_OPENING = (
    rf"[<\u25c1]{_THOUGHT}[>\u25b7]|(?:^ ?|(?<=>))\[{_THOUGHT}]|<\|(?:begin_of_|start_)?{_THOUGHT}\|>"
    r"|<\|channel\|>(?:analysis|commentary)|\Aanalysis(?=(?-i:[A-Z]))"
)
_CLOSING = re.compile(
    rf"[<\[\u25c1]/{_THOUGHT}[>\]\u25b7]|<\|(?:end_of_|end_|/){_THOUGHT}\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
_OPENING_OR_CLOSING = re.compile(
    rf"(?im)(?=[<\[\u25c1 ]|a[ns])(?:{_OPENING}|(?P<closing>{_CLOSING.pattern}))"
)
_END_TOKEN = (
    r"(?i)<[|\uff5c](?:end.?of.?(?:text|turn|sentence)|im_end|eo[mst](?:_id)?|return|user)[|\uff5c]>"
    r"|</s>|<eo[st]>|<end_of_turn>|<\|?(?:file_sep\w*|fim_pad|end_of_turn_token)\|?>|<\|im_start\|>user"
    r"|<\|end\|>(?!\s*<\|(?:start\|>assistant|channel))"  # before another channel, it is only a separator
)
_WRAPPER = "(?:(?:final_)?answer|final|code|solution|sol|python|pre|output|response|result)"
_TAG = (
    rf"(?i)</?{_WRAPPER}(?: \w+=[^<>\n]{{1,80}})?>|^ ?\[{_WRAPPER}]|\[/{_WRAPPER}]|\[/inst]|<s>"
    r"|<[|\uff5c][\w\u2581]{1,40}[|\uff5c]>(?:assistant\b)?"
)
_ODD_SPACE = "[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_INVISIBLE = "[\u200b\u2060\ufeff]"
# A fence, with its language and title unless code follows on the same line.
_FENCE = r"(?:```++|~~~++)(?: *+[\w+-]++ *+$|py(?:thon)?3?\b(?::.*| \w++=.*)?)?"
_FIRST_FENCES, _LAST_FENCES = 100, 1000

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
_COMPOUND = re.compile(r"(?:if|for|while|try|with|match)\b")
_MOST_BLOCKS, _MOST_OPAQUE_CHUNKS = 200, 6
_TOKENS_FOR_A_CHUNK = 8  # what it costs besides its own


class Passage(NamedTuple):
    text: str
    language: str | None = None
    """The language of its fence: empty if the fence names none, and None outside a fence."""


@dataclass(frozen=True, eq=False)
class Block:
    chunks: list[Chunk]
    opens_the_reply: bool
    is_left_open: bool
    """Whether the reply ends inside this block, so that the block may have been cut off."""
    is_fenced: bool


def without_markup(reply: str) -> str:
    text = _without_reasoning(next(split(_END_TOKEN, reply)))
    for pattern, replacement in ((_TAG, "\n"), (_ODD_SPACE, " "), (_INVISIBLE, "")):
        text = replacement.join(islice(split(pattern, text), 0, None, 2))
    return text


def _without_reasoning(reply: str) -> str:
    visible = masked_for(_OPENING_OR_CLOSING.pattern, reply)
    said: list[str] = []
    start = 0
    while mark := _OPENING_OR_CLOSING.search(visible, start):
        if mark["closing"]:  # the opening tag was in the prompt, so all text so far is reasoning
            said, start = [], mark.end()
        else:
            said.append(reply[start : mark.start()])
            closing = _CLOSING.search(reply, mark.end())  # not in `visible`, where a stray quote may hide it
            start = closing.end() if closing else len(reply)
    return "\n".join([*said, reply[start:]])


def passages_in(text: str) -> Iterator[Passage]:
    parts, done = _cut_at_fences(text), 0
    if len(parts) > 1:
        from markdown_it import MarkdownIt  # slow to import

        # Models indent a fence, or let it share a line. Each on a line of its own, they are valid Markdown.
        markdown = MarkdownIt("zero").enable("fence").disable(["inline", "text_join"])
        for token in markdown.parse(_lines(parts[1::2])):
            if token.type == "fence" and token.map:
                opening = 2 * token.map[0] + 1
                closing = opening + 2 * token.content.count("\n") + 2
                inside = _lines(parts[opening + 1 : closing])
                before = parts[opening - 1].rpartition("\n")[2]
                if before.isspace() and before[0] in " \t":  # the fence is in a list
                    inside = textwrap.dedent(inside)
                yield Passage(_lines(parts[done:opening]))
                yield Passage(inside, re.split(r"\W", token.info.strip().lower())[0])
                done = closing + 1
    yield Passage(_lines(parts[done:]))


def _cut_at_fences(text: str) -> list[str]:
    """The text in parts, with the fences at the odd places. Of very many, pairs in the middle are dropped."""
    found = ends_of(enumerate(split(_FENCE, text)), 2 * _FIRST_FENCES, 2 * _LAST_FENCES + 3)
    head, tail = found[: 2 * _FIRST_FENCES], found[2 * _FIRST_FENCES :]
    parts = [part for _, part in head + tail[-tail[0][0] % 4 if tail else 0 :]]
    return [*parts[:-1], parts[-1].removesuffix("\n")]


def _lines(parts: list[str]) -> str:
    return "".join(f"{part}\n" for part in parts)


def blocks_in(passages: Iterable[Passage], reply: str, target: str) -> list[Block]:
    """The blocks of code in the passages. A fence in another language counts only if it defines `solve`."""
    found = (
        (stretch, language is not None)
        for text, language in passages
        if _PYTHON.fullmatch(language or "") or f"def {target}(" in text
        for stretch in stretches_of_code(text, _is_code if language is None else _is_code_in_a_fence)
    )
    kept, reply = ends_of(found, 1, _MOST_BLOCKS), reply.strip()
    is_crowded = sum(len(stretch.cuts) for stretch, _ in kept) > MOST_CHUNKS
    texts = [_texts(stretch, MOST_CHUNKS // (len(kept) if is_crowded else 1), target) for stretch, _ in kept]
    chunks = iter(_within_the_budget([text for own in texts for text in own], target))
    return [
        _block([*islice(chunks, len(own))], reply, target, is_fenced=is_fenced)
        for own, (_, is_fenced) in zip(texts, kept, strict=True)
    ]


def _block(chunks: list[Chunk], reply: str, target: str, *, is_fenced: bool) -> Block:
    code = "".join(chunk.text for chunk in chunks).strip()
    # Outside a fence, a last line such as `n = 4 -> 10` is prose, and not code that was cut off.
    is_left_open = (is_fenced or chunks[-1].is_definition) and reply.endswith(code)
    return Block(_realigned(chunks[0], target) + chunks[1:], reply.startswith(code), is_left_open, is_fenced)


def _landmark(target: str) -> re.Pattern[str]:
    """What may start an answer."""
    return re.compile(rf"(?m)^(?:(?:async +)?def +{target}\b|{target} *=|return\b)")


def _texts(stretch: Stretch, most: int, target: str) -> list[str]:
    """The text of each chunk. If there are too many, only those that may start an answer stay apart."""
    text, cuts = stretch
    if len(cuts) > most:
        marks = _landmark(target).finditer(masked(text), cuts[0], cuts[-1])
        places = [1, len(cuts) - 1, *(bisect(cuts, mark.start()) for mark in ends_of(marks, 1, most // 3))]
        cuts = sorted({cut for place in places for cut in cuts[place - 1 : place + 1]})
    return [text[start:end] for start, end in pairwise(cuts)]


def _within_the_budget(texts: list[str], target: str) -> list[Chunk]:
    """A chunk for each text. Those of `solve` get the budget first, and the later before the earlier."""
    chunks, room = [Chunk(text, is_opaque=True) for text in texts], MOST_TOKENS
    landmark = _landmark(target)
    for _, place in sorted(((bool(landmark.search(text)), n) for n, text in enumerate(texts)), reverse=True):
        if (cost := tokens_in(texts[place], room) + _TOKENS_FOR_A_CHUNK) <= room:
            chunks[place] = Chunk(texts[place])
            room -= cost
    return chunks


def _is_code_in_a_fence(shape: str) -> bool:
    return shape.lstrip()[0].islower() or _is_code(shape)


def _is_code(shape: str) -> bool:
    """Whether a line is code rather than prose.

    In an indent, as in a fence, even a line such as `retrun x` counts, so that its syntax error is reported.
    """
    words = shape.lstrip()
    if _DEFINITION.match(words) or (words[0].islower() and shape.startswith((INDENT, "\t"))):
        return True
    return bool(_STATEMENT.match(words)) and not (" " in words and _TWO_WORDS.search(words))


def _realigned(first: Chunk, target: str) -> list[Chunk]:
    """Fix a block's indent: put back the first indent of a stripped body, or take off a needless one."""
    margin = indent_of(first.shape)
    if not margin and not first.tree and first.name != target:
        indented = replace(first, text=INDENT + first.text)
        if first.is_opaque:
            was_stripped = first.returns and not _COMPOUND.match(first.shape) and "\n " in first.shape
        else:
            was_stripped = tree_of(f"if True:\n{indented.text}") is not None
        return [indented if was_stripped else first]
    if margin and not first.returns and (margin == " " or "def " in first.shape):
        text = with_each_line(lambda line: line.removeprefix(margin), first.text)
        most = _MOST_OPAQUE_CHUNKS if first.is_opaque else MOST_CHUNKS
        stretches = ends_of(stretches_of_code(text, _is_code_in_a_fence), 1, most)
        texts = [own for item in stretches for own in _texts(item, most, target)]
        return [replace(first, text=own) for own in texts] or [first]
    return [first]
