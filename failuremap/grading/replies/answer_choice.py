"""Chooses the answer to grade: the last function or body, with stubs and quotations as a last resort."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.chunks import (
    MOST_CHARACTERS,
    Chunk,
    is_hollow,
    joined,
    outline_of,
)
from failuremap.grading.replies.code_blocks import INDENT, Block
from failuremap.grading.replies.mended_helpers import helpers_in
from failuremap.syntax.masking import indent_of, with_each_line

_ACTS = re.compile(r"(?m)^\s*(?:raise|pass|while)\b")
_MOST_ANSWERS = 200


class Answer(NamedTuple):
    block: Block
    head: list[Chunk]
    """The block, up to and including the function. A bare body has had the signature put before it."""
    tail: list[Chunk]
    """What follows the function, up to the next definition of `solve`."""
    is_body: bool = False
    is_a_guess: bool = False
    """Whether it may as well be a remark, such as a quoted name or call."""


def final_answer(blocks: list[Block], spec: RepairSpec) -> Answer | None:
    answers = [answer for block in blocks for answer in _answers_in(block, spec)]
    if not answers:  # `solve` may be bound in some other way, or the script may have none
        answers = [Answer(block, block.chunks, []) for block in blocks if _is_a_module_for(block, spec)]
    if not answers:  # a lone block, such as `raise KeyError(x)`, can only be meant as a body
        text = joined(blocks[0].chunks) if len(blocks) == 1 else ""
        is_lone = 0 < len(text) <= MOST_CHARACTERS and not re.search(rf"\bdef |{spec.entry_point}", text)
        if not (is_lone and spec.signature):
            return None
        is_a_guess = not any(_ACTS.search(chunk.shape) for chunk in blocks[0].chunks if chunk.tree)
        return _body(blocks[0], spec)._replace(is_a_guess=is_a_guess)
    if len(answers) == 1 or (answers[0].is_body and answers[0].block.opens_the_reply):
        return answers[0]
    best = None
    for answer in answers[-_MOST_ANSWERS:]:
        if is_new(answer, spec, best):
            best = answer
    return best or answers[-1]


def is_new(answer: Answer, spec: RepairSpec, earlier: Answer | None = None) -> bool:
    """Whether an answer is more than a stub or a quotation."""
    return answer.head[-1].is_opaque or not (_is_a_stub(answer) or _is_a_quotation(answer, earlier, spec))


def _answers_in(block: Block, spec: RepairSpec) -> list[Answer]:
    chunks, signature = block.chunks, spec.signature
    places = [place for place, chunk in enumerate(chunks) if _is_the_target(chunk, spec)]
    spans = pairwise([*places[-_MOST_ANSWERS:], len(chunks)])
    functions = [Answer(block, chunks[: place + 1], chunks[place + 1 : end]) for place, end in spans]
    is_bare = block.opens_the_reply and chunks[0].shape.startswith((INDENT, "\t"))
    if signature and (is_bare or any(chunk.returns for chunk in _before_the_target(chunks, spec))):
        return [_body(block, spec), *functions]
    if signature and not functions and _is_cut_off(block, signature, spec.entry_point):
        return [Answer(block, chunks, []) if chunks[-1].is_definition else _body(block, spec)]
    return functions


def _is_a_module_for(block: Block, spec: RepairSpec) -> bool:
    if spec.signature is None:
        return not any(chunk.returns for chunk in block.chunks)
    return any(spec.entry_point in chunk.binds for chunk in block.chunks if spec.entry_point in chunk.shape)


def _is_the_target(chunk: Chunk, spec: RepairSpec) -> bool:
    """Whether the chunk defines the entry point. `solve = cache(solve)` only wraps it."""
    name = spec.entry_point
    return chunk.name == name and not re.match(rf"{name} *=(?! *lambda\b).*\b{name}\b", chunk.shape)


def _before_the_target(chunks: list[Chunk], spec: RepairSpec) -> list[Chunk]:
    return [*takewhile(lambda chunk: not _is_the_target(chunk, spec), chunks)]


def _body(block: Block, spec: RepairSpec) -> Answer:
    """The answer for a block that is a bare body of `solve`, with the signature put before it.

    An indented body ends where its indent does. An unindented one ends at its first top-level `return`.
    """
    own = _before_the_target(block.chunks, spec)
    size = next((n + 1 for n, chunk in enumerate(own) if re.match(r"\s|return\b", chunk.shape)), len(own))
    text = joined(own[:size])
    if not indent_of(own[0].shape):
        text = with_each_line(lambda line: INDENT + line if line.strip() else line, text)
    function = Chunk(f"{spec.signature}\n{text}", any(chunk.is_opaque for chunk in own[:size]))
    return Answer(block, [function], own[size:], is_body=True)


def _is_cut_off(block: Block, signature: str, target: str) -> bool:
    """Whether the reply was cut off in the middle of a new answer, rather than of an example.

    An answer is told from an example's data by an indent, or by a word of the signature.
    """
    last = block.chunks[-1]
    if not block.is_left_open or last.tree:
        return False
    words = "|".join(re.findall(r"\w+", signature))
    is_an_answer = indent_of(last.shape) or re.search(rf"\b(?:{words})\b", last.shape)
    test = rf"(?i)(?<!def )\b{target}\(|(?<![a-z])(?:print|assert|main|(?:unit|py|doc)?test)"
    return bool(is_an_answer) and not any(re.search(test, chunk.shape) for chunk in block.chunks)


def _is_a_stub(answer: Answer) -> bool:
    """Whether the function has only placeholders. A bare signature counts, unless the reply ends there."""
    text = answer.head[-1].text
    outline = outline_of(text) or ("" if answer.block.is_left_open else outline_of(f"{text}    pass"))
    return is_hollow(outline)


def _is_a_quotation(answer: Answer, earlier: Answer | None, spec: RepairSpec) -> bool:
    """Whether the answer only repeats `broken` or `attempt`.

    A body may also quote a few lines of those or of an earlier answer, as in "the line that matters is ...".
    """
    outline, shown = outline_of(answer.head[-1].text), [outline_of(spec.broken), outline_of(spec.attempt)]
    if not outline:
        return False
    if outline in shown:
        return not helpers_in(spec).mended_by(_around(answer, spec))
    if not answer.is_body:
        return False
    shown += [outline_of(earlier.head[-1].text)] if earlier and earlier.head[-1].tree else []
    # All the lines of a function are a new answer if their indents differ.
    others = (_unindented(whole) for whole in shown if _unindented(whole) != _unindented(outline))
    lines = _unindented(outline[outline.index("\n") :])
    return outline in shown or any(lines in whole for whole in others)


def _around(answer: Answer, spec: RepairSpec) -> list[Chunk]:
    """What stands with the function, up to any other `solve`. A mended helper there can be the repair."""
    return _before_the_target(answer.head[-2::-1], spec) + answer.tail


def _unindented(outline: str) -> str:
    return re.sub(r"(?m)^ +", "", outline)
