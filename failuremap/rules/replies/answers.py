"""Choosing the answer to grade: the last function or body, with stubs and quotations as a last resort."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.blocks import INDENT, Block
from failuremap.rules.replies.helpers import helpers_in
from failuremap.rules.replies.limits import MOST_CHARACTERS
from failuremap.rules.replies.outlines import is_hollow, outline_of
from failuremap.rules.replies.source import Chunk, Prompt, indent_of, joined, with_each_line

_WRAPS_SOLVE = re.compile(rf"{ENTRY_POINT} *=(?! *lambda\b).*\b{ENTRY_POINT}\b")  # `solve = cache(solve)`
_TEST = re.compile(rf"(?i)(?<!def )\b{ENTRY_POINT}\(|(?<![a-z])(?:print|assert|main|(?:unit|py|doc)?test)")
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


def final_answer(blocks: list[Block], prompt: Prompt) -> Answer | None:
    answers = [answer for block in blocks for answer in _answers_in(block, prompt.signature)]
    if not answers:  # `solve` may be bound in some other way, or the script may have none
        answers = [Answer(block, block.chunks, []) for block in blocks if _is_a_module_for(block, prompt)]
    if not answers:  # a lone block, such as `raise KeyError(x)`, can only be meant as a body
        text = joined(blocks[0].chunks) if len(blocks) == 1 else ""
        is_lone = 0 < len(text) <= MOST_CHARACTERS and not re.search(rf"\bdef |{ENTRY_POINT}", text)
        if not (is_lone and prompt.signature):
            return None
        is_a_guess = not any(_ACTS.search(chunk.shape) for chunk in blocks[0].chunks if chunk.tree)
        return _body(blocks[0], prompt.signature)._replace(is_a_guess=is_a_guess)
    if len(answers) == 1 or (answers[0].is_body and answers[0].block.opens_the_reply):
        return answers[0]
    best = None
    for answer in answers[-_MOST_ANSWERS:]:
        if is_new(answer, prompt, best):
            best = answer
    return best or answers[-1]


def is_new(answer: Answer, prompt: Prompt, earlier: Answer | None = None) -> bool:
    """Whether an answer is more than a stub or a quotation."""
    return answer.head[-1].is_opaque or not (_is_a_stub(answer) or _is_a_quotation(answer, earlier, prompt))


def _answers_in(block: Block, signature: str | None) -> list[Answer]:
    chunks = block.chunks
    places = [place for place, chunk in enumerate(chunks) if _is_solve(chunk)]
    spans = pairwise([*places[-_MOST_ANSWERS:], len(chunks)])
    functions = [Answer(block, chunks[: place + 1], chunks[place + 1 : end]) for place, end in spans]
    is_bare = block.opens_the_reply and chunks[0].shape.startswith((INDENT, "\t"))
    if signature and (is_bare or any(chunk.returns for chunk in _before_solve(chunks))):
        return [_body(block, signature), *functions]
    if signature and not functions and _is_cut_off(block, signature):
        return [Answer(block, chunks, []) if chunks[-1].is_definition else _body(block, signature)]
    return functions


def _is_a_module_for(block: Block, prompt: Prompt) -> bool:
    if prompt.signature is None:
        return not any(chunk.returns for chunk in block.chunks)
    return any(ENTRY_POINT in chunk.binds for chunk in block.chunks if ENTRY_POINT in chunk.shape)


def _is_solve(chunk: Chunk) -> bool:
    return chunk.name == ENTRY_POINT and not _WRAPS_SOLVE.match(chunk.shape)


def _before_solve(chunks: list[Chunk]) -> list[Chunk]:
    return [*takewhile(lambda chunk: not _is_solve(chunk), chunks)]


def _body(block: Block, signature: str) -> Answer:
    """The answer for a block that is a bare body of `solve`, with the signature put before it.

    An indented body ends where its indent does. An unindented one ends at its first top-level `return`.
    """
    own = _before_solve(block.chunks)
    size = next((n + 1 for n, chunk in enumerate(own) if re.match(r"\s|return\b", chunk.shape)), len(own))
    text = joined(own[:size])
    if not indent_of(own[0].shape):
        text = with_each_line(lambda line: INDENT + line if line.strip() else line, text)
    function = Chunk(f"{signature}\n{text}", any(chunk.is_opaque for chunk in own[:size]))
    return Answer(block, [function], own[size:], is_body=True)


def _is_cut_off(block: Block, signature: str) -> bool:
    """Whether the reply was cut off in the middle of a new answer, rather than of an example.

    An answer is told from an example's data by an indent, or by a word of the signature.
    """
    last = block.chunks[-1]
    if not block.is_left_open or last.tree:
        return False
    words = "|".join(re.findall(r"\w+", signature))
    is_an_answer = indent_of(last.shape) or re.search(rf"\b(?:{words})\b", last.shape)
    return bool(is_an_answer) and not any(_TEST.search(chunk.shape) for chunk in block.chunks)


def _is_a_stub(answer: Answer) -> bool:
    """Whether the function has only placeholders. A bare signature counts, unless the reply ends there."""
    text = answer.head[-1].text
    outline = outline_of(text) or ("" if answer.block.is_left_open else outline_of(f"{text}    pass"))
    return is_hollow(outline)


def _is_a_quotation(answer: Answer, earlier: Answer | None, prompt: Prompt) -> bool:
    """Whether the answer only repeats `broken` or `attempt`.

    A body may also quote a few lines of those or of an earlier answer, as in "the line that matters is ...".
    """
    outline, shown = outline_of(answer.head[-1].text), [outline_of(prompt.broken), outline_of(prompt.attempt)]
    if not outline:
        return False
    if outline in shown:
        return not helpers_in(prompt.helpers).mended_by(_around(answer))
    if not answer.is_body:
        return False
    shown += [outline_of(earlier.head[-1].text)] if earlier and earlier.head[-1].tree else []
    # All the lines of a function are a new answer if their indents differ.
    others = (_unindented(whole) for whole in shown if _unindented(whole) != _unindented(outline))
    lines = _unindented(outline[outline.index("\n") :])
    return outline in shown or any(lines in whole for whole in others)


def _around(answer: Answer) -> list[Chunk]:
    """What stands with the function, up to any other `solve`. A mended helper there can be the repair."""
    return _before_solve(answer.head[-2::-1]) + answer.tail


def _unindented(outline: str) -> str:
    return re.sub(r"(?m)^ +", "", outline)
