"""Finds the code to grade in a model's reply. Code is parsed here, never run.

1. `markup` drops reasoning, wrapper tags and whatever follows an end token.
2. `fences` cuts what is left into passages, fenced or not.
3. `edits` turns each diff or SEARCH/REPLACE block into the code that it makes of `broken`.
4. `blocks` tells the code in a passage from the prose.
5. `answers` finds the functions and bodies in each block.
6. `choice` takes the last answer that is not a stub or a quotation.
7. `demonstrations` drops the examples and tests that follow it.
8. `borrowing` adds the helpers that it needs from other blocks.

No step mends a syntax error, and none goes back to an earlier answer because of one.
"""

from __future__ import annotations

import re

from failuremap.rules.replies.answers import Answer, answers_in
from failuremap.rules.replies.blocks import Block, blocks_in
from failuremap.rules.replies.borrowing import with_helpers
from failuremap.rules.replies.choice import final_answer
from failuremap.rules.replies.demonstrations import without_demonstration
from failuremap.rules.replies.edits import with_edits_applied
from failuremap.rules.replies.fences import Passage, passages_in
from failuremap.rules.replies.markup import without_markup
from failuremap.rules.replies.prompt import Prompt

__all__ = ["Prompt", "code_in"]

_MOST_BLOCKS = 200


def code_in(reply: str, prompt: Prompt) -> str | None:
    """A module that defines `solve`, or None if the reply holds no answer.

    An answer that does not parse is given as it is, since the sandbox's Python may be newer than this one.
    """
    reply = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff"))
    if (whole := Block(reply)).is_a_whole_module:
        return _code_among([whole], prompt)
    passages = with_edits_applied(passages_in(without_markup(reply)), prompt)
    python = [passage for passage in passages if passage.may_be_python]
    mislabelled = [passage for passage in passages if not passage.may_be_python]
    return _code_among(_blocks(python), prompt) or _code_among(_blocks(mislabelled), prompt)


def _blocks(passages: list[Passage]) -> list[Block]:
    return [block for passage in passages for block in blocks_in(passage)]


def _code_among(blocks: list[Block], prompt: Prompt) -> str | None:
    if blocks and blocks[0].opens_the_reply:
        opening = answers_in(blocks[0], prompt.signature)
        if opening and opening[0].ends_the_reply:
            return _completed(opening[0], blocks[:_MOST_BLOCKS], prompt)
    blocks = blocks[-_MOST_BLOCKS:]
    answers = [answer for block in blocks for answer in answers_in(block, prompt.signature)]
    return _completed(final_answer(answers, prompt), blocks, prompt) if answers else None


def _completed(answer: Answer, blocks: list[Block], prompt: Prompt) -> str:
    if answer.module is None:
        return answer.code
    place = blocks.index(answer.block)
    return with_helpers(without_demonstration(answer), blocks[:place], blocks[place + 1 :], prompt.helpers)
