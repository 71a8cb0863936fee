"""Drops what a chat format adds to a reply, and cuts the rest into passages at Markdown's fences."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from failuremap.rules.replies.source import indent_of, lines_of, masked, split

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
_OPENING_OR_CLOSING = re.compile(f"{_OPENING}|(?P<closing>{_CLOSING.pattern})", re.IGNORECASE | re.MULTILINE)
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


class Passage(NamedTuple):
    text: str
    language: str | None = None
    """The language of its fence: empty if the fence names none, and None outside a fence."""


def without_markup(reply: str) -> str:
    text = _without_reasoning(split(_END_TOKEN, reply)[0])
    for pattern, replacement in ((_TAG, "\n"), (_ODD_SPACE, " "), (_INVISIBLE, "")):
        text = replacement.join(split(pattern, text)[::2])
    return text


def _without_reasoning(reply: str) -> str:
    visible = masked(reply)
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
    # Models indent a fence, or let it share a line. Giving each a line of its own makes valid Markdown.
    parts = split(_FENCE, text)
    lines, done = lines_of("\n".join(parts)), 0
    if len(parts) > 1:
        from markdown_it import MarkdownIt  # slow to import

        # Enable only fences: the rules for quotations and links can take quadratic time.
        markdown = MarkdownIt("zero").enable("fence").disable(["inline", "text_join"])
        for token in markdown.parse(masked("".join(lines))):
            if token.type == "fence" and token.map:
                start, end = token.map
                inside = "".join(lines[start + 1 : start + 1 + token.content.count("\n")])
                if lines[start - 1].isspace() and indent_of(lines[start - 1]):  # the fence is in a list
                    inside = textwrap.dedent(inside)
                yield Passage("".join(lines[done:start]))
                yield Passage(inside, re.split(r"\W", token.info.strip().lower())[0])
                done = end
    yield Passage("".join(lines[done:]))
