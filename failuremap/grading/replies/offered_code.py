"""The statements and the edits that a reply offers, without its prose."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from failuremap.grading.replies.chunks import Chunk, tokens_in, tree_of
from failuremap.grading.replies.code_blocks import Passage, blocks_in, passages_in, without_markup
from failuremap.grading.replies.file_edits import HEADING, Edit, with_headings, without_a_heading
from failuremap.grading.replies.merging import Piece, pieces_of
from failuremap.grading.replies.reply_edits import cut_at_edits, is_an_edit
from failuremap.syntax.masking import masked

_MOST_PASSAGES, _MOST_HUNKS = 200, 200
_A_PATCH = re.compile(r"\s*(?:diff --git |--- |From \w{40} |commit \w{40})")
_A_METHOD = re.compile(r"(?m)^[ \t]+(?:@|(?:async +)?def )")


@dataclass(slots=True)
class Offer:
    """`faulty` has the text of each definition that does not parse, unless a later one has its name."""

    said: str
    pieces: list[Piece] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    faulty: dict[str, str] = field(default_factory=dict)


def offer_in(reply: str, target: str, most_tokens: int) -> Offer:
    """Only so many tokens are parsed, and the later code comes first."""
    if tokens_in(reply, most_tokens) <= most_tokens and (module := tree_of(reply)):
        return Offer(reply, pieces_of(reply, module))
    offer = Offer(reply if _A_PATCH.match(reply) and HEADING.search(reply) else without_markup(reply))
    offer.edits, rest = with_headings(offer.said)
    parts = [
        *islice((part for passage in passages_in(rest) for part in cut_at_edits(passage)), 5 * _MOST_PASSAGES)
    ]
    code = []
    for part in parts[-_MOST_PASSAGES:]:
        if is_an_edit(part.text, is_a_diff=part.language in ("diff", "patch")):
            offer.edits.append(without_a_heading(part.text))
        else:
            code.append(part)
    if sum(len(edit.hunks) for edit in offer.edits) > _MOST_HUNKS:
        offer.edits = []
    afforded = []
    for part in reversed(code):
        if (most_tokens := most_tokens - tokens_in(part.text, max(most_tokens, 1))) >= 0:
            afforded.append(part)
    for part in reversed(afforded):
        for text in _statements_in(part, offer.said, target):
            _add(offer, text)
    return offer


def _statements_in(passage: Passage, said: str, target: str) -> Iterator[str]:
    if passage.language in ("", "py", "python") and tree_of(passage.text):
        yield passage.text
        return
    for chunk in (chunk for block in blocks_in([passage], said, target) for chunk in block.chunks):
        method = None if chunk.may_parse or chunk.is_definition else _A_METHOD.search(masked(chunk.text))
        if method:  # an indented method, after an import or a constant
            yield chunk.text[: method.start()]
            yield textwrap.dedent(chunk.text[method.start() :])
        else:
            yield chunk.text


def _add(offer: Offer, text: str) -> None:
    if module := tree_of(text):
        for piece in pieces_of(text, module):
            offer.pieces.append(piece)
            for name in piece.binds if offer.faulty else ():
                offer.faulty.pop(name, None)
    elif (chunk := Chunk(text)).is_definition and chunk.name:
        offer.faulty[chunk.name] = text
