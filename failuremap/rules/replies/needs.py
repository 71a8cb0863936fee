"""Drops the demonstration after an answer, and adds what the answer needs from the reply's other blocks."""

import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Set

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.blocks import Block
from failuremap.rules.replies.source import Piece, joined

_SHOWS = re.compile(
    r"^(?:assert|raise|if __name__)\b|^(?:main|demo|(?:run)?_?test\w*)\(|\b(?:p?print|input|_?exit|quit)\("
    r"|\bsys\.(?:std|argv)|\b(?:unittest|pytest|doctest|timeit|cProfile|argparse)\b"
)
_IMPORT = re.compile(r"(?:from|import) (\w+)")
_MOST_CHARACTERS = 100_000  # more would take many seconds to take apart


def with_what_it_needs(answer: Answer, blocks: list[Block], helpers: str) -> str:
    has_a_stray_return = not answer.is_body and any(piece.returns for piece in answer.tail)
    is_too_long = sum(len(piece.text) for block in blocks for piece in block.pieces) > _MOST_CHARACTERS
    if not answer.head[-1].tree or has_a_stray_return or is_too_long:
        return joined(answer.head + answer.tail)
    given, place = Piece(helpers), blocks.index(answer.block)
    pieces = _without_demonstration(answer, given) if answer.tail else answer.head
    if len(blocks) > 1 and (borrowed := _borrowed(pieces, blocks[:place], blocks[place + 1 :], given)):
        pieces = sorted(borrowed + pieces, key=lambda piece: not piece.shape.startswith("from __future__"))
    return joined(pieces)


def _without_demonstration(answer: Answer, given: Piece) -> list[Piece]:
    """What goes leaves empty lines, since feedback cites line numbers."""
    kept = [piece for piece in answer.head if piece.shape != "import pytest"]
    shown = {ENTRY_POINT, "observations"}  # and each name that the demonstration sets
    for piece in answer.tail:
        if _shows(piece) or piece.reads & shown:
            shown |= piece.binds
        elif _is_set_up(piece) and not answer.is_body:  # what follows a body stays only if it is needed
            kept.append(piece)
    # `memo[n] = solve(n)` may fill a table in, but `print(solve(n))` only shows.
    offered = [piece for piece in answer.tail if piece.is_definition or not _shows(piece)]
    wanted = {*kept, *_needed([*kept, given], offered, defined=set())}
    pieces = answer.head + answer.tail
    return [piece if piece in wanted else Piece("\n" * piece.text.count("\n")) for piece in pieces]


def _shows(piece: Piece) -> bool:
    """Whether it talks to a user, runs tests, or imports what is absent, as `import solution` does."""
    imported = _IMPORT.match(piece.shape)
    return bool(_SHOWS.search(piece.shape) or (imported and imported[1] not in sys.stdlib_module_names))


def _is_set_up(piece: Piece) -> bool:
    """A helper, or a setting such as `sys.setrecursionlimit(9999)`. Data is not, and nor is `Done`."""
    is_a_call = bool(piece.tree and re.match(r"\w+\(", piece.shape))
    return _is_a_helper(piece) or is_a_call or bool(piece.changes)


def _is_a_helper(piece: Piece) -> bool:
    is_one = piece.is_definition or _IMPORT.match(piece.shape)
    return bool(is_one and piece.tree and ENTRY_POINT not in piece.binds)


def _borrowed(own: list[Piece], earlier: list[Block], later: list[Block], given: Piece) -> list[Piece]:
    """Earlier blocks of nothing but helpers are taken whole.

    Other blocks also quote old code and show examples, so they give only names that nothing else defines.
    """
    whole = [piece for block in earlier if all(map(_is_a_helper, block.pieces)) for piece in block.pieces]
    others = [piece for block in earlier + later for piece in block.pieces if piece.tree]
    offered = [piece for piece in others if _is_a_helper(piece) or ENTRY_POINT not in piece.reads]
    defined = set(vars(builtins)).union(*(piece.binds for piece in (*own, *whole, given)))
    taken = {*whole, *_needed(own + whole, offered, defined)}
    return [piece for piece in others if piece in taken]


def _needed(users: list[Piece], offered: Iterable[Piece], defined: Set[str]) -> set[Piece]:
    """The pieces that set or fill in `solve` or a name that the users read, and so on for their names."""
    setters = defaultdict(list)
    for piece in offered:
        for name in (piece.binds | piece.changes) - defined:
            setters[name].append(piece)
    needed: set[Piece] = set()
    pending = [ENTRY_POINT, *(name for piece in users for name in piece.reads)]
    while pending:
        for piece in set(setters.pop(pending.pop(), [])) - needed:
            needed.add(piece)
            pending += piece.reads
    return needed
