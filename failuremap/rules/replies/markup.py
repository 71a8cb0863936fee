"""Drops what a chat format adds to a reply, and cuts the rest into passages at Markdown's fences."""

import re
import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from failuremap.rules.replies.limits import ends_of
from failuremap.rules.replies.source import masked_for, split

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


class Passage(NamedTuple):
    text: str
    language: str | None = None
    """The language of its fence: empty if the fence names none, and None outside a fence."""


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
