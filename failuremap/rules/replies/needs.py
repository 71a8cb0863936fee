"""Drops the demonstration after an answer, and adds what the answer needs from the reply's other blocks."""

import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Set

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.blocks import Block
from failuremap.rules.replies.helpers import Helpers, helpers_in
from failuremap.rules.replies.source import Chunk

_SHOWS = re.compile(
    r"^(?:assert|raise|if __name__)\b|^(?:main|demo|(?:run)?_?test\w*)\(|\b(?:p?print|input|_?exit|quit)\("
    r"|\bsys\.(?:std|argv)|\b(?:unittest|pytest|doctest|timeit|cProfile|argparse)\b"
)
_IMPORT = re.compile(r"(?:from|import) (\w+)")


def with_what_it_needs(answer: Answer, blocks: list[Block], helpers: str) -> list[Chunk]:
    has_a_stray_return = not answer.is_body and any(chunk.returns for chunk in answer.tail)
    if not answer.head[-1].may_parse or has_a_stray_return:
        return answer.head + answer.tail
    given, place, chunks = Chunk(helpers), blocks.index(answer.block), answer.head + answer.tail
    if answer.tail:
        chunks = _without_demonstration(answer, given)
    if len(blocks) == 1:
        return chunks
    mends = _mends_elsewhere(answer, chunks, blocks, helpers_in(helpers))
    borrowed = _borrowed(chunks, mends, blocks[:place], blocks[place + 1 :], given)
    mended = {name for chunk in mends for name in chunk.defines}
    chunks = [chunk for chunk in borrowed + chunks if chunk in mends or not chunk.defines & mended]
    return sorted(chunks, key=lambda chunk: not (borrowed and chunk.shape.startswith("from __future__")))


def mends_in(block: Block, blocks: list[Block], helpers: Helpers) -> list[Chunk]:
    """The chunks that surely mend a helper. Data in a demonstration, or among prose, may be an example's."""
    mends = [chunk for chunk in block.chunks if helpers.is_mended_by(chunk)]
    if not mends or any(chunk.returns or ENTRY_POINT in chunk.defines for chunk in block.chunks):
        return []
    statements = (chunk for chunk in block.chunks if not chunk.is_definition)
    is_shown = any(shows(chunk) or ENTRY_POINT in chunk.reads for chunk in statements)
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


def _without_demonstration(answer: Answer, given: Chunk) -> list[Chunk]:
    """The answer without its demonstration. Dropped lines stay as empty ones, as feedback cites lines."""
    kept = [chunk for chunk in answer.head if chunk.shape != "import pytest"]
    shown = {ENTRY_POINT, "observations"}  # and each name that the demonstration sets
    for chunk in answer.tail:
        if shows(chunk) or chunk.reads & shown:
            shown |= chunk.binds
        # What follows a body stays only if it is needed. An opaque chunk may hold some set-up.
        elif (chunk.is_opaque or _is_set_up(chunk)) and not answer.is_body:
            kept.append(chunk)
    # `memo[n] = solve(n)` may fill in a table that the answer needs, but `print(solve(n))` cannot.
    offered = [chunk for chunk in answer.tail if chunk.is_definition or chunk.is_opaque or not shows(chunk)]
    wanted = {*kept, *needed([*kept, given], offered)}
    chunks = answer.head + answer.tail
    return [chunk if chunk in wanted else Chunk("\n" * chunk.text.count("\n")) for chunk in chunks]


def shows(chunk: Chunk) -> bool:
    """Whether a chunk is for show: it prints, reads input, runs tests or imports the likes of `solution`."""
    imported = _IMPORT.match(chunk.shape)
    return bool(_SHOWS.search(chunk.shape) or (imported and imported[1] not in sys.stdlib_module_names))


def _is_set_up(chunk: Chunk) -> bool:
    """Whether a chunk is a helper, or a setting such as `sys.setrecursionlimit(9999)`.

    Plain data is not, and nor is a stray word such as `Done`.
    """
    is_a_call = bool(chunk.tree and re.match(r"\w+\(", chunk.shape))
    return _is_a_helper(chunk) or is_a_call or bool(chunk.changes)


def _is_a_helper(chunk: Chunk) -> bool:
    is_one = chunk.is_definition or _IMPORT.match(chunk.shape)
    return bool(is_one and chunk.may_parse and ENTRY_POINT not in chunk.binds)


def _borrowed(
    own: list[Chunk], mends: list[Chunk], earlier: list[Block], later: list[Block], given: Chunk
) -> list[Chunk]:
    """The chunks that the answer takes from the reply's other blocks.

    An earlier block that holds nothing but helpers is taken whole. Other blocks may quote old code or show
    examples, so beyond their `mends` they supply only names that nothing else defines.
    """
    whole = [chunk for block in earlier if all(map(_is_a_helper, block.chunks)) for chunk in block.chunks]
    whole += mends
    others = [chunk for block in earlier + later for chunk in block.chunks if chunk.may_parse]
    offered = (chunk for chunk in others if _is_a_helper(chunk) or ENTRY_POINT not in chunk.reads)
    defined = set(vars(builtins)).union(*(chunk.binds for chunk in (*own, *whole, given)))
    taken = {*whole, *needed(own + whole, offered, defined)}
    return [chunk for chunk in others if chunk in taken]


def needed(users: Iterable[Chunk], offered: Iterable[Chunk], defined: Set[str] = frozenset()) -> set[Chunk]:
    """The offered chunks that `users` depend on, directly or indirectly.

    A chunk is needed if it binds or changes `solve` or a name that is read, unless that is already `defined`.
    """
    pending = [*{ENTRY_POINT}.union(*(chunk.reads for chunk in users)) - defined]
    setters = defaultdict(list)
    for chunk in offered if pending else ():
        for name in (chunk.binds | chunk.changes) - defined:
            setters[name].append(chunk)
    found: set[Chunk] = set()
    while pending:
        for chunk in set(setters.pop(pending.pop(), [])) - found:
            found.add(chunk)
            pending += chunk.reads
    return found
