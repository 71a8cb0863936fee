"""Makes a module of an answer: without its demonstration, and with what it needs from the other blocks."""

import ast
import builtins
import re
import sys
from collections.abc import Set

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.answer_choice import Answer
from failuremap.grading.replies.chunks import Chunk, needed_by
from failuremap.grading.replies.code_blocks import Block
from failuremap.grading.replies.mended_helpers import Helpers, helpers_in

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


def broken_with_mends(blocks: list[Block], spec: RepairSpec) -> list[Chunk] | None:
    """The module for a reply that mends only helpers: those, what they need, and the `solve` of `broken`.

    It is None if the reply mends no helper.
    """
    helpers = helpers_in(spec)
    mending = [block for block in blocks if helpers.mended_by(block.chunks)] if spec.broken else []
    mending = [block for block in mending if _mends_in(block, blocks, helpers)] or mending
    for block in reversed(mending):
        mends = [chunk for chunk in block.chunks if helpers.is_mended_by(chunk) and _is_code(chunk, block)]
        if mends:
            break
    else:
        return None
    offered = [chunk for chunk in block.chunks if not is_for_show(chunk) or chunk.is_definition]
    kept = {*mends, *needed_by(mends, offered, {*spec.targets, *helpers.names})}
    head = [chunk for chunk in block.chunks if chunk in kept or _imports_all(chunk)]
    chunks = with_what_it_needs(Answer(block, [*head, Chunk(f"\n{spec.broken}")], []), blocks, spec)
    return None if _renames_the_target(blocks, chunks, spec) else chunks


def _mends_in(block: Block, blocks: list[Block], helpers: Helpers) -> list[Chunk]:
    """The chunks that surely mend a helper. Data in a demonstration, or among prose, may be an example's."""
    mends = [chunk for chunk in block.chunks if helpers.is_mended_by(chunk)]
    if not mends or any(chunk.returns or chunk.defines & helpers.targets for chunk in block.chunks):
        return []
    statements = (chunk for chunk in block.chunks if not chunk.is_definition)
    is_shown = any(is_for_show(chunk) or chunk.reads & helpers.targets for chunk in statements)
    is_plain = not is_shown and (block.is_fenced or not any(other.is_fenced for other in blocks))
    return [chunk for chunk in mends if is_plain or chunk.is_definition]


def _mends_elsewhere(answer: Answer, own: list[Chunk], blocks: list[Block], helpers: Helpers) -> list[Chunk]:
    """The mends in other blocks, of helpers that the answer does not mend. Of two, the later counts."""
    if answer.is_body and answer.block.opens_the_reply:  # what follows it is another task
        return []
    found: list[Chunk] = []
    mended = helpers.mended_by(own)
    for block in reversed(blocks):
        mends = [] if block is answer.block else _mends_in(block, blocks, helpers)
        mends = [chunk for chunk in mends if chunk.may_parse and not helpers.set_by(chunk) & mended]
        found += mends
        mended |= helpers.mended_by(mends)
    return found


def _without_demonstration(answer: Answer, given: Chunk, targets: Set[str]) -> list[Chunk]:
    """The answer without its demonstration. Dropped lines stay as empty ones, as feedback cites lines."""
    kept = [chunk for chunk in answer.head if chunk.shape != "import pytest"]
    shown = {*targets, "observations"}  # and each name that the demonstration sets
    for chunk in answer.tail:
        if is_for_show(chunk) or chunk.reads & shown:
            shown |= chunk.binds
        # What follows a body stays only if it is needed. An opaque chunk may hold some set-up.
        elif (chunk.is_opaque or _is_set_up(chunk, targets)) and not answer.is_body:
            kept.append(chunk)
    # `memo[n] = solve(n)` may fill in a table that the answer needs, but `print(solve(n))` cannot.
    offered = [
        chunk for chunk in answer.tail if chunk.is_definition or chunk.is_opaque or not is_for_show(chunk)
    ]
    wanted = {*kept, *needed_by([*kept, given], offered, also=targets)}
    chunks = answer.head + answer.tail
    return [chunk if chunk in wanted else Chunk("\n" * chunk.text.count("\n")) for chunk in chunks]


def is_for_show(chunk: Chunk) -> bool:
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


def _is_code(chunk: Chunk, block: Block) -> bool:
    """Whether a chunk is meant as code, even if it is faulty. Prose may have `LIMIT = 4 -> 5`."""
    return chunk.may_parse or chunk.is_definition or block.is_fenced


def _imports_all(chunk: Chunk) -> bool:
    return chunk.shape.endswith(" import *") and not is_for_show(chunk)


def _renames_the_target(blocks: list[Block], chunks: list[Chunk], spec: RepairSpec) -> bool:
    """Whether the reply has a new function that takes what `solve` takes, and that no helper uses."""
    known = helpers_in(spec).names.union(*(chunk.defines for chunk in chunks))
    wanted = _parameters(Chunk(f"{spec.signature} pass"))
    others = (chunk for block in blocks for chunk in block.chunks if chunk.is_definition)
    return bool(wanted) and any(chunk.name not in known and _parameters(chunk) == wanted for chunk in others)


def _parameters(chunk: Chunk) -> list[str]:
    match chunk.tree:
        case ast.Module([ast.FunctionDef(args=arguments) | ast.AsyncFunctionDef(args=arguments)]):
            return [node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)]
    return []
