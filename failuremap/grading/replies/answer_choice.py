"""Choosing the answer to grade: the last function or body, with stubs and quotations as a last resort.

Drops the demonstration after an answer, and adds what the answer needs from the reply's other blocks.
"""

import builtins
import re
import sys
from collections.abc import Iterable, Set
from itertools import pairwise, takewhile
from typing import NamedTuple

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.code_blocks import INDENT, Block
from failuremap.grading.replies.mended_helpers import Helpers, helpers_in
from failuremap.grading.replies.reply_source import (
    MOST_CHARACTERS,
    Chunk,
    is_hollow,
    joined,
    outline_of,
)
from failuremap.syntax.dependence import needed, set_by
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
    places = [place for place, chunk in enumerate(chunks) if _is_solve(chunk, spec)]
    spans = pairwise([*places[-_MOST_ANSWERS:], len(chunks)])
    functions = [Answer(block, chunks[: place + 1], chunks[place + 1 : end]) for place, end in spans]
    is_bare = block.opens_the_reply and chunks[0].shape.startswith((INDENT, "\t"))
    if signature and (is_bare or any(chunk.returns for chunk in _before_solve(chunks, spec))):
        return [_body(block, spec), *functions]
    if signature and not functions and _is_cut_off(block, signature, spec.entry_point):
        return [Answer(block, chunks, []) if chunks[-1].is_definition else _body(block, spec)]
    return functions


def _is_a_module_for(block: Block, spec: RepairSpec) -> bool:
    if spec.signature is None:
        return not any(chunk.returns for chunk in block.chunks)
    return any(spec.entry_point in chunk.binds for chunk in block.chunks if spec.entry_point in chunk.shape)


def _is_solve(chunk: Chunk, spec: RepairSpec) -> bool:
    """Whether the chunk defines the entry point. `solve = cache(solve)` only wraps it."""
    name = spec.entry_point
    return chunk.name == name and not re.match(rf"{name} *=(?! *lambda\b).*\b{name}\b", chunk.shape)


def _before_solve(chunks: list[Chunk], spec: RepairSpec) -> list[Chunk]:
    return [*takewhile(lambda chunk: not _is_solve(chunk, spec), chunks)]


def _body(block: Block, spec: RepairSpec) -> Answer:
    """The answer for a block that is a bare body of `solve`, with the signature put before it.

    An indented body ends where its indent does. An unindented one ends at its first top-level `return`.
    """
    own = _before_solve(block.chunks, spec)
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
    return _before_solve(answer.head[-2::-1], spec) + answer.tail


def _unindented(outline: str) -> str:
    return re.sub(r"(?m)^ +", "", outline)


_SHOWS = re.compile(
    r"^(?:assert|raise|if __name__)\b|^(?:main|demo|(?:run)?_?test\w*)\(|\b(?:p?print|input|_?exit|quit)\("
    r"|\bsys\.(?:std|argv)|\b(?:unittest|pytest|doctest|timeit|cProfile|argparse)\b"
)
_IMPORT = re.compile(r"(?:from|import) (\w+)")


def with_what_it_needs(answer: Answer, blocks: list[Block], spec: RepairSpec) -> list[Chunk]:
    has_a_stray_return = not answer.is_body and any(chunk.returns for chunk in answer.tail)
    if not answer.head[-1].may_parse or has_a_stray_return:
        return answer.head + answer.tail
    helpers = helpers_in(spec)
    given, place, chunks = Chunk(spec.helpers), blocks.index(answer.block), answer.head + answer.tail
    if answer.tail:
        chunks = _without_demonstration(answer, given, helpers.targets)
    if len(blocks) == 1:
        return chunks
    mends = _mends_elsewhere(answer, chunks, blocks, helpers)
    borrowed = _borrowed(chunks, mends, blocks[:place], blocks[place + 1 :], given, helpers.targets)
    mended = {name for chunk in mends for name in chunk.defines}
    chunks = [chunk for chunk in borrowed + chunks if chunk in mends or not chunk.defines & mended]
    return sorted(chunks, key=lambda chunk: not (borrowed and chunk.shape.startswith("from __future__")))


def mends_in(block: Block, blocks: list[Block], helpers: Helpers) -> list[Chunk]:
    """The chunks that surely mend a helper. Data in a demonstration, or among prose, may be an example's."""
    mends = [chunk for chunk in block.chunks if helpers.is_mended_by(chunk)]
    if not mends or any(chunk.returns or chunk.defines & helpers.targets for chunk in block.chunks):
        return []
    statements = (chunk for chunk in block.chunks if not chunk.is_definition)
    is_shown = any(shows(chunk) or chunk.reads & helpers.targets for chunk in statements)
    is_plain = not is_shown and (block.is_fenced or not any(other.is_fenced for other in blocks))
    return [chunk for chunk in mends if is_plain or chunk.is_definition]


def _mends_elsewhere(answer: Answer, own: list[Chunk], blocks: list[Block], helpers: Helpers) -> list[Chunk]:
    """The mends in other blocks, of helpers that the answer does not mend. Of two, the later counts."""
    if answer.is_body and answer.block.opens_the_reply:  # what follows it is another task
        return []
    found: list[Chunk] = []
    mended = helpers.mended_by(own)
    for block in reversed(blocks):
        mends = [] if block is answer.block else mends_in(block, blocks, helpers)
        found += (
            mends := [chunk for chunk in mends if chunk.may_parse and not helpers.set_by(chunk) & mended]
        )
        mended |= helpers.mended_by(mends)
    return found


def _without_demonstration(answer: Answer, given: Chunk, targets: Set[str]) -> list[Chunk]:
    """The answer without its demonstration. Dropped lines stay as empty ones, as feedback cites lines."""
    kept = [chunk for chunk in answer.head if chunk.shape != "import pytest"]
    shown = {*targets, "observations"}  # and each name that the demonstration sets
    for chunk in answer.tail:
        if shows(chunk) or chunk.reads & shown:
            shown |= chunk.binds
        # What follows a body stays only if it is needed. An opaque chunk may hold some set-up.
        elif (chunk.is_opaque or _is_set_up(chunk, targets)) and not answer.is_body:
            kept.append(chunk)
    # `memo[n] = solve(n)` may fill in a table that the answer needs, but `print(solve(n))` cannot.
    offered = [chunk for chunk in answer.tail if chunk.is_definition or chunk.is_opaque or not shows(chunk)]
    wanted = {*kept, *needed_by([*kept, given], offered, also=targets)}
    chunks = answer.head + answer.tail
    return [chunk if chunk in wanted else Chunk("\n" * chunk.text.count("\n")) for chunk in chunks]


def shows(chunk: Chunk) -> bool:
    """Whether a chunk is for show: it prints, reads input, runs tests or imports the likes of `solution`."""
    imported = _IMPORT.match(chunk.shape)
    return bool(_SHOWS.search(chunk.shape) or (imported and imported[1] not in sys.stdlib_module_names))


def _is_set_up(chunk: Chunk, targets: Set[str]) -> bool:
    """Whether a chunk is a helper, or a setting such as `sys.setrecursionlimit(9999)`.

    Plain data is not, and nor is a stray word such as `Done`.
    """
    is_a_call = bool(chunk.tree and re.match(r"\w+\(", chunk.shape))
    return _is_a_helper(chunk, targets) or is_a_call or bool(chunk.changes)


def _is_a_helper(chunk: Chunk, targets: Set[str]) -> bool:
    is_one = chunk.is_definition or _IMPORT.match(chunk.shape)
    return bool(is_one and chunk.may_parse and not chunk.binds & targets)


def _borrowed(
    own: list[Chunk],
    mends: list[Chunk],
    earlier: list[Block],
    later: list[Block],
    given: Chunk,
    targets: Set[str],
) -> list[Chunk]:
    """The chunks that the answer takes from the reply's other blocks.

    An earlier block that holds nothing but helpers is taken whole. Other blocks may quote old code or show
    examples, so beyond their `mends` they supply only names that nothing else defines.
    """
    whole = [
        chunk
        for block in earlier
        if all(_is_a_helper(chunk, targets) for chunk in block.chunks)
        for chunk in block.chunks
    ]
    whole += mends
    others = [chunk for block in earlier + later for chunk in block.chunks if chunk.may_parse]
    offered = (chunk for chunk in others if _is_a_helper(chunk, targets) or not chunk.reads & targets)
    defined = set(vars(builtins)).union(*(chunk.binds for chunk in (*own, *whole, given)))
    taken = {*whole, *needed_by(own + whole, offered, defined, also=targets)}
    return [chunk for chunk in others if chunk in taken]


def needed_by(
    users: Iterable[Chunk],
    offered: Iterable[Chunk],
    defined: Set[str] = frozenset(),
    also: Set[str] = frozenset(),
) -> set[Chunk]:
    """The offered chunks that `users` depend on, directly or indirectly.

    A chunk is needed if it binds or changes a name that is read or in `also`, unless that is `defined`.
    """
    names = set(also).union(*(chunk.reads for chunk in users)) - defined
    return needed(names, offered, lambda chunk: set_by(chunk) - defined)
