"""Drops the demonstration after an answer, and adds what the answer needs from the reply's other blocks."""

import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Set

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.blocks import Block
from failuremap.rules.replies.source import Chunk, joined

_SHOWS = re.compile(
    r"^(?:assert|raise|if __name__)\b|^(?:main|demo|(?:run)?_?test\w*)\(|\b(?:p?print|input|_?exit|quit)\("
    r"|\bsys\.(?:std|argv)|\b(?:unittest|pytest|doctest|timeit|cProfile|argparse)\b"
)
_IMPORT = re.compile(r"(?:from|import) (\w+)")
_MOST_CHARACTERS = 100_000  # more would take many seconds to take apart


def with_what_it_needs(answer: Answer, blocks: list[Block], helpers: str) -> str:
    has_a_stray_return = not answer.is_body and any(chunk.returns for chunk in answer.tail)
    is_too_long = sum(len(chunk.text) for block in blocks for chunk in block.chunks) > _MOST_CHARACTERS
    if not answer.head[-1].tree or has_a_stray_return or is_too_long:
        return joined(answer.head + answer.tail)
    given, place = Chunk(helpers), blocks.index(answer.block)
    chunks = _without_demonstration(answer, given) if answer.tail else answer.head
    if len(blocks) > 1 and (borrowed := _borrowed(chunks, blocks[:place], blocks[place + 1 :], given)):
        chunks = sorted(borrowed + chunks, key=lambda chunk: not chunk.shape.startswith("from __future__"))
    return joined(chunks)


def _without_demonstration(answer: Answer, given: Chunk) -> list[Chunk]:
    """The answer without its demonstration. Dropped lines stay as empty ones, as feedback cites lines."""
    kept = [chunk for chunk in answer.head if chunk.shape != "import pytest"]
    shown = {ENTRY_POINT, "observations"}  # and each name that the demonstration sets
    for chunk in answer.tail:
        if _shows(chunk) or chunk.reads & shown:
            shown |= chunk.binds
        elif _is_set_up(chunk) and not answer.is_body:  # what follows a body stays only if it is needed
            kept.append(chunk)
    # `memo[n] = solve(n)` may fill in a table that the answer needs, but `print(solve(n))` cannot.
    offered = [chunk for chunk in answer.tail if chunk.is_definition or not _shows(chunk)]
    wanted = {*kept, *_needed([*kept, given], offered, defined=set())}
    chunks = answer.head + answer.tail
    return [chunk if chunk in wanted else Chunk("\n" * chunk.text.count("\n")) for chunk in chunks]


def _shows(chunk: Chunk) -> bool:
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
    return bool(is_one and chunk.tree and ENTRY_POINT not in chunk.binds)


def _borrowed(own: list[Chunk], earlier: list[Block], later: list[Block], given: Chunk) -> list[Chunk]:
    """The chunks that the answer takes from the reply's other blocks.

    An earlier block that holds nothing but helpers is taken whole. Other blocks may quote old code or show
    examples, so they supply only names that nothing else defines.
    """
    whole = [chunk for block in earlier if all(map(_is_a_helper, block.chunks)) for chunk in block.chunks]
    others = [chunk for block in earlier + later for chunk in block.chunks if chunk.tree]
    offered = [chunk for chunk in others if _is_a_helper(chunk) or ENTRY_POINT not in chunk.reads]
    defined = set(vars(builtins)).union(*(chunk.binds for chunk in (*own, *whole, given)))
    taken = {*whole, *_needed(own + whole, offered, defined)}
    return [chunk for chunk in others if chunk in taken]


def _needed(users: list[Chunk], offered: Iterable[Chunk], defined: Set[str]) -> set[Chunk]:
    """The offered chunks that `users` depend on, directly or indirectly.

    A chunk is needed if it binds or changes `solve` or a name that is read, unless that is already `defined`.
    """
    setters = defaultdict(list)
    for chunk in offered:
        for name in (chunk.binds | chunk.changes) - defined:
            setters[name].append(chunk)
    needed: set[Chunk] = set()
    pending = [ENTRY_POINT, *(name for chunk in users for name in chunk.reads)]
    while pending:
        for chunk in set(setters.pop(pending.pop(), [])) - needed:
            needed.add(chunk)
            pending += chunk.reads
    return needed
