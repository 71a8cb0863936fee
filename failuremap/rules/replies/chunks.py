"""A block's top-level statements as text, for code that may not parse."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.lines import Line, is_definition, lines_of, text_of
from failuremap.rules.replies.trees import tree_of

_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
_DEFINES_SOLVE = re.compile(rf"(?:async +)?def +{ENTRY_POINT}\b|{ENTRY_POINT} *=(?!=)")
_CALLS_SOLVE = re.compile(rf"(?<!def )\b{ENTRY_POINT}\(")
_RETURNS = re.compile(r"(?:^|[:;] *+)(?:return|yield)\b")
_SETS_A_NAME = re.compile(r"(?:(?:async +)?def +|class +)(\w+)|(\w++)(?:[.\[]|[^=(]*=)")
_TESTS = re.compile(r"(?<![a-z])(?:print|assert|main|demo|example|(?:unit|py|doc)?test)", re.IGNORECASE)


@dataclass(frozen=True)
class Chunk:
    """A statement at the margin, with the lines below it. Indented lines that open a block are one chunk."""

    lines: list[Line]

    @cached_property
    def text(self) -> str:
        return text_of(self.lines)

    @cached_property
    def parses(self) -> bool:
        return tree_of(self.text) is not None

    @cached_property
    def margin(self) -> str:
        return next((line.text[: line.indent] for line in self.lines if line.starts_something), "")

    @cached_property
    def outer_shapes(self) -> list[str]:
        """Of the lines that stand in no function or class. A `def` line is one of them."""
        shapes, definition = [], None
        for line in self.lines:
            if line.starts_something and (definition is None or line.indent <= definition):
                definition = line.indent if is_definition(line.shape) else None
                shapes.append(line.shape)
        return shapes

    @property
    def head(self) -> str:
        return next((shape for shape in self.outer_shapes if not shape.startswith("@")), "")

    @property
    def has_a_definition(self) -> bool:
        return any(map(is_definition, self.outer_shapes))

    @property
    def is_only_helpers(self) -> bool:
        return all(
            is_definition(shape) or (shape.startswith(("import ", "from ", "@")) and ";" not in shape)
            for shape in self.outer_shapes
        )

    @property
    def defines_solve(self) -> bool:
        """In a body, `solve = 1` only sets a local."""
        return any(map(_DEFINES_SOLVE.match, self.outer_shapes)) and not self.returns

    @cached_property
    def returns(self) -> bool:
        """Whether it has a `return` or a `yield` outside every function, as only a body can."""
        return any(_RETURNS.search(shape) for shape in self.outer_shapes if not is_definition(shape))

    @property
    def calls_solve(self) -> bool:
        return any(_CALLS_SOLVE.search(line.shape) for line in self.lines)

    @property
    def looks_like_a_test(self) -> bool:
        return self.calls_solve or any(_TESTS.search(line.shape) for line in self.lines)


def chunks_of(code: str) -> list[Chunk]:
    groups: list[list[Line]] = [[]]
    above = ""
    for line in lines_of(code.removesuffix("\n")):
        if line.starts_something:
            if above and not (line.indent or above.startswith("@") or _CLAUSE.match(line.shape)):
                groups.append([])
            above = line.shape
        groups[-1].append(line)
    return [Chunk(group) for group in groups]


def joined(chunks: Iterable[Chunk]) -> str:
    return "".join(chunk.text for chunk in chunks)


def dedented(chunk: Chunk) -> str:
    return "".join(f"{line.text.removeprefix(chunk.margin)}\n" for line in chunk.lines)


def before_solve(chunks: list[Chunk]) -> list[Chunk]:
    return [*takewhile(lambda chunk: not chunk.defines_solve, chunks)]


def with_what_follows(code: str, following: list[Chunk]) -> str:
    """What does not parse there, such as a test that was cut off, is left out unless the code uses it."""
    sound = code + joined(chunk for chunk in following if chunk.parses)
    used = {word for line in lines_of(sound) for word in re.findall(r"\w+", line.shape)}
    kept = (
        chunk.text if chunk.parses or _name_set_by(chunk) in used else "\n" * len(chunk.lines)
        for chunk in following
    )
    return (code + "".join(kept)).rstrip("\n") + "\n"


def _name_set_by(chunk: Chunk) -> str | None:
    found = None if _TESTS.search(chunk.head) else _SETS_A_NAME.match(chunk.head)
    return (found[1] or found[2]) if found else None
