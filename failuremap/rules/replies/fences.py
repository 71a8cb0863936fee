"""Cuts a reply into passages: what stands in each Markdown fence, and what stands between fences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from failuremap.rules.replies.masking import masked, replaced

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_PYTHON = re.compile(r"|i?py(?:thon)?[\d.]*|markdown|md")
_FENCE = re.compile(r"^(?P<margin>[ \t>]*+)(?P<fence>`{3,}|~{3,})(?P<language>.*)", re.MULTILINE)
_BACKTICKS = re.compile(
    r"(?P<margin>^[ \t>]*+)?(?P<fence>`{3,}+(?: *+(?:[\w+-]++(?= *$)|(?i:py(?:thon)?3?)\b))?) *+(?P<end>$)?",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    language: str = ""
    opens_the_reply: bool = False
    is_fenced: bool = False
    is_last: bool = False
    """Whether the reply stops in it. Not even a closing fence follows."""

    @property
    def may_be_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.language))


def passages_in(reply: str) -> list[Passage]:
    if "```" not in reply and "~~~" not in reply:
        return [Passage(reply, opens_the_reply=True, is_last=True)]
    passages = _passages(replaced(_BACKTICKS, _on_a_line_of_its_own, reply))
    return [passage for passage in passages if passage.text.strip()]


def _on_a_line_of_its_own(found: re.Match[str]) -> str:
    """Models let a fence share a line with prose or code, which Markdown does not allow."""
    before = "\n" if found["margin"] is None else found["margin"]
    return before + found["fence"] + ("\n" if found["end"] is None else "")


def _passages(reply: str) -> Iterator[Passage]:
    lines = [f"{line}\n" for line in reply.removesuffix("\n").split("\n")]
    # Models indent fences freely, so Markdown is shown each of them at the margin.
    well_formed = _FENCE.sub(r"\g<fence>\g<language>", masked("".join(lines)))
    done = 0
    for token in _markdown().parse(well_formed):
        if token.type == "fence" and token.map:
            start, end = token.map
            inside = lines[start + 1 : start + 1 + token.content.count("\n")]
            yield Passage("".join(lines[done:start]), opens_the_reply=done == 0)
            yield Passage(
                _without_the_margin_of(lines[start], inside),
                language=token.info.strip().lower(),
                is_fenced=True,
                is_last=start + 1 + len(inside) == end,
            )
            done = end
    yield Passage("".join(lines[done:]), opens_the_reply=done == 0, is_last=True)


def _without_the_margin_of(fence: str, lines: list[str]) -> str:
    """A fence in a list or a quotation shares its margin with every line in it."""
    margin = fence[: len(fence) - len(fence.lstrip(" \t>"))]
    if all(line.startswith(margin) for line in lines if line.strip("> \t\n")):
        return "".join(line[len(margin) :] or "\n" for line in lines)
    return "".join(lines)


@cache
def _markdown() -> MarkdownIt:
    """It knows only fences and paragraphs: its rules for quotations and links can take quadratic time."""
    from markdown_it import MarkdownIt  # slow to import, and most replies have no fence

    return MarkdownIt("zero").enable("fence").disable(["inline", "text_join"])
