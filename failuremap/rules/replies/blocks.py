"""The stretches of code in a passage. A line of prose parts two blocks just as a fence does."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.fences import Passage
from failuremap.rules.replies.lines import (
    Line,
    is_code,
    is_definition,
    lines_of,
    may_be_mistyped_code,
    text_of,
)
from failuremap.rules.replies.trees import defines_solve, is_prose, outside_definitions, tree_of

MOST_LINES = 10_000


@dataclass(frozen=True, eq=False)
class Block:
    text: str
    opens_the_reply: bool = False
    is_left_open: bool = False
    """Whether the reply stops in it, so that it may have been cut off."""

    @property
    def is_too_long(self) -> bool:
        """To be taken apart, which would take many seconds."""
        return self.text.count("\n") + self.text.count(";") > MOST_LINES

    @cached_property
    def module(self) -> ast.Module | None:
        return None if self.is_too_long else tree_of(self.text)

    @cached_property
    def is_a_whole_module(self) -> bool:
        """Whether it defines `solve` and is code from end to end, so that nothing in it is markup."""
        body = self.module.body if self.module else []
        if not any(map(defines_solve, body)) or is_prose(body[0]):
            return False
        return not any(isinstance(node, ast.Return) for top in body for node in outside_definitions(top))


def blocks_in(passage: Passage) -> Iterator[Block]:
    text = _without_blank_ends(passage.text)
    if ENTRY_POINT in text and (whole := Block(text)).is_a_whole_module:
        yield whole
        return
    lines = lines_of(text.removesuffix("\n"))
    for start, end in _stretches_of_code(lines):
        code = _without_blank_ends(text_of(lines[start:end]))
        # Outside a fence, a last line such as `n = 4 -> 10` is more likely prose than code that was cut off.
        is_surely_code = passage.is_fenced or is_definition(code)
        yield Block(
            code,
            opens_the_reply=passage.opens_the_reply and start == 0,
            is_left_open=passage.is_last and end == len(lines) and is_surely_code,
        )


def _without_blank_ends(text: str) -> str:
    first_line = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    return text[first_line:].rstrip() + "\n"


def _stretches_of_code(lines: list[Line]) -> Iterator[tuple[int, int]]:
    start, margin = 0, None  # the margin is None until the stretch has some code
    for number, line in enumerate(lines):
        if not line.starts_something:
            if margin is None and line.shape:  # the rest of a quotation in the prose
                start = number + 1
        elif margin is None:
            if is_code(line.shape) or (line.indent > 1 and may_be_mistyped_code(line.shape)):
                margin = line.indent
            else:
                start = number + 1
        elif line.indent == 0 and is_code(line.shape):
            margin = 0
        elif _ends_the_code(line, lines[number - 1], margin):
            yield start, number
            start, margin = number + 1, None
    if margin is not None:
        yield start, len(lines)


def _ends_the_code(line: Line, above: Line, margin: int) -> bool:
    """A doubtful line stays, so that a fault in the code is reported and not cut away."""
    if line.indent >= max(margin, 1) or is_code(line.shape):
        return False
    follows_a_statement = above.shape and above.indent == 0 and not is_definition(above.shape)
    return not (may_be_mistyped_code(line.shape) and (line.indent or follows_a_statement))
