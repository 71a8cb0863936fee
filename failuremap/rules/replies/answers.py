"""The answers in a block: each definition of `solve`, and a body, which gets the signature put before it."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.blocks import Block
from failuremap.rules.replies.bodies import indented, split_at_end_of_body
from failuremap.rules.replies.chunks import (
    Chunk,
    before_solve,
    chunks_of,
    dedented,
    joined,
    with_what_follows,
)
from failuremap.rules.replies.trees import defines_solve, tree_of


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    block: Block
    code: str
    module: ast.Module | None
    """None if the code does not parse, or is too long to take apart."""
    position: int = 0
    """Which of the module's statements defines `solve`."""
    is_body: bool = False
    is_doubtful: bool = False
    """Whether it is a body that never returns. More often, that is a quoted line or a piece of set-up."""
    ends_the_reply: bool = False
    """Whether it is so plainly a body that a reply which opens with it ends with it."""


def answers_in(block: Block, signature: str | None) -> list[Answer]:
    if block.is_a_whole_module:
        return _definitions(block, block.text, block.module)
    if block.is_too_long:
        return [_as_it_is(block, signature)]
    chunks = chunks_of(block.text)
    if signature is None:
        return [_any_code(block, chunks)]
    body, rest = split_at_end_of_body(chunks)
    if body:
        return [_body(block, signature, body, rest), *_functions(block, rest)]
    chunks = chunks_of(dedented(chunks[0])) + chunks[1:]
    if functions := _functions(block, chunks):
        return functions
    # The reply may stop in a helper, or in a `def` line, on its way to a new `solve`.
    is_cut_off = block.is_left_open and not chunks[-1].parses
    is_a_test = any(chunk.looks_like_a_test for chunk in chunks)
    return [Answer(block, block.text, None)] if is_cut_off and not is_a_test else []


def _as_it_is(block: Block, signature: str | None) -> Answer:
    if signature and block.text[0].isspace():
        return Answer(block, f"{signature}\n{block.text}", None, is_body=True, ends_the_reply=True)
    is_doubtful = f"def {ENTRY_POINT}" not in block.text
    return Answer(block, block.text, None, is_doubtful=is_doubtful)


def _any_code(block: Block, chunks: list[Chunk]) -> Answer:
    code = dedented(chunks[0]) + joined(chunks[1:])
    module = tree_of(code)
    position = len(module.body) - 1 if module else 0
    return Answer(
        block, code, module, position, is_doubtful=not any(item.has_a_definition for item in chunks)
    )


def _body(block: Block, signature: str, body: Chunk, rest: list[Chunk]) -> Answer:
    code = with_what_follows(f"{signature}\n{indented(body)}", before_solve(rest))
    module = tree_of(code)
    returns = body.returns or (body.outer_shapes[-1].startswith("raise") and not body.calls_solve)
    is_cut_off = block.is_left_open and module is None and _is_no_example(body, signature)
    return Answer(
        block,
        code,
        module,
        is_body=True,
        is_doubtful=not (returns or is_cut_off),
        ends_the_reply=returns or bool(body.margin and module),
    )


def _is_no_example(body: Chunk, signature: str) -> bool:
    """An example's data stands at the margin and uses no parameter."""
    parameters = set(re.findall(r"\w+", signature.partition("(")[2]))
    uses_one = not parameters.isdisjoint(re.findall(r"\w+", body.text))
    return not body.looks_like_a_test and (bool(body.margin) or uses_one)


def _functions(block: Block, chunks: list[Chunk]) -> list[Answer]:
    code = joined(chunks)
    end = max((number + 1 for number, chunk in enumerate(chunks) if chunk.defines_solve), default=0)
    if not end:
        return _definitions(block, code, tree_of(code))
    as_it_is = [Answer(block, code, None)]
    if any(chunk.returns for chunk in chunks):  # a `return` has slipped out of the function
        return as_it_is
    code = with_what_follows(joined(chunks[:end]), chunks[end:])
    module = tree_of(code)
    return _definitions(block, code, module) if module else as_it_is


def _definitions(block: Block, code: str, module: ast.Module | None) -> list[Answer]:
    body = module.body if module else []
    return [Answer(block, code, module, place) for place, node in enumerate(body) if defines_solve(node)]
