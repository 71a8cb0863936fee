"""Tells which of the record's helpers a reply mends, and builds again what the script made with them.

The helpers have run before the repair does, so a table made with the old helper would keep the bug.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.chunks import Chunk, chunks_of, is_hollow, needed_by, outline_of, tree_of
from failuremap.syntax.dependence import set_by
from failuremap.syntax.masking import shape_of

_SETS_A_PART = re.compile(r"\w+[\[.].*?[^=!<>]=(?!=)")  # as `RATES["a"] = 2` does


class Helpers:
    """The statements that have run before the repair, but for imports."""

    def __init__(self, spec: RepairSpec) -> None:
        self.targets = frozenset(spec.targets)
        module = tree_of(spec.helpers)
        chunks = chunks_of(spec.helpers, module) if module else []
        self.chunks = [chunk for chunk in chunks if not chunk.shape.startswith(("import ", "from "))]
        self.names = set[str]().union(*(chunk.defines for chunk in self.chunks)) - self.targets

    @cached_property
    def _outlines(self) -> set[str]:
        return {outline_of(chunk.text) for chunk in self.chunks}

    def set_by(self, chunk: Chunk) -> set[str]:
        """The helpers that the chunk defines again, or of which it sets a part."""
        if not self.names or chunk.defines & self.targets:
            return set()
        sets_a_part = not chunk.is_definition and _SETS_A_PART.match(chunk.shape)
        return self.names & (chunk.defines | chunk.changes if sets_a_part else chunk.defines)

    def is_quoted_by(self, chunk: Chunk) -> bool:
        """Whether the chunk only repeats a helper, or sketches it as `TABLE = {...}` does."""
        if not (self.set_by(chunk) and chunk.tree):
            return False
        outline = outline_of(chunk.text)
        return outline in self._outlines or is_hollow(outline) or _leaves_a_gap(outline, chunk.tree)

    def is_mended_by(self, chunk: Chunk) -> bool:
        return bool(self.set_by(chunk)) and not self.is_quoted_by(chunk)

    def mended_by(self, chunks: Iterable[Chunk]) -> set[str]:
        return {name for chunk in chunks if self.is_mended_by(chunk) for name in self.set_by(chunk)}


@lru_cache(maxsize=64)
def helpers_in(spec: RepairSpec) -> Helpers:
    return Helpers(spec)


def with_tables_rebuilt(own: list[Chunk], helpers: Helpers, *, is_whole: bool) -> list[Chunk]:
    """The reply's chunks, with the helpers that must run again among them.

    A reply that `is_whole` has a `solve` of its own. It gets only what that can reach, and a name that it
    defines owes nothing to the script.
    """
    if not helpers.mended_by(own):
        return own
    rest = _left_out(own, helpers, is_whole=is_whole)
    stale = _stale(own, rest, helpers)
    built = [chunk for chunk in rest if chunk.reads_at_once & stale]
    if is_whole:
        used = _reached(own, rest, helpers)
        built = [chunk for chunk in built if chunk in used or helpers.names.isdisjoint(set_by(chunk))]
    wanted = {
        *built,
        *_reached([*built, *(chunk for chunk in own if chunk.reads_at_once & stale)], own + rest, helpers),
    }
    again = [chunk for chunk in rest if chunk in wanted and (chunk in built or set_by(chunk) & stale)]
    return _merged(own, again, helpers)


def _left_out(own: Sequence[Chunk], helpers: Helpers, *, is_whole: bool) -> list[Chunk]:
    """The helpers' statements for which the reply has none of its own."""
    defined = {name for chunk in own for name in chunk.defines}
    changed = helpers.names & {name for chunk in own for name in chunk.changes}
    repeated = {outline_of(chunk.text) for chunk in own if helpers.is_quoted_by(chunk)}

    def is_replaced(chunk: Chunk) -> bool:
        goes_on_from = set_by(chunk) & chunk.reads_at_once  # as `RATES["a"] = 2` and `f = cache(f)` do
        if set_by(chunk) & changed or (repeated and outline_of(chunk.text) in repeated):
            return True
        return bool(defined & (chunk.defines | chunk.changes)) and (is_whole or not goes_on_from)

    return [chunk for chunk in helpers.chunks if not is_replaced(chunk)]


def _stale(own: Sequence[Chunk], rest: Sequence[Chunk], helpers: Helpers) -> set[str]:
    """The names that the reply sets, and all whose values may depend on them."""
    stale = {name for chunk in own for name in helpers.set_by(chunk)}
    data = {name for chunk in rest if not chunk.is_definition for name in chunk.defines}
    size = 0
    while size < len(stale):
        size = len(stale)
        for chunk in helpers.chunks:
            if (chunk.reads | chunk.defines) & stale:
                stale |= set_by(chunk) | (data & _may_fill(chunk))
    return stale


def _may_fill(chunk: Chunk) -> set[str]:
    """The names in which a function may keep its results, as in `MEMO[n] = ...`."""
    return set(re.findall(r"\b(\w++)[\[.]", chunk.shape)) & chunk.reads if chunk.is_definition else set()


def _merged(own: list[Chunk], again: Sequence[Chunk], helpers: Helpers) -> list[Chunk]:
    """Each helper goes after what it needs of the reply, and after the mends of the helpers above it."""
    places = {chunk: place for place, chunk in enumerate(own, 1)}
    merged: list[Chunk] = []
    done = 0
    for chunk in again:
        above = {name for item in helpers.chunks[: helpers.chunks.index(chunk)] for name in item.defines}
        first = [*_reached([chunk], [*own, *again], helpers), *(item for item in own if item.defines & above)]
        place = max([done, *(places.get(item, 0) for item in first)])
        merged += [*own[done:place], Chunk("\n" + chunk.text.strip("\n") + "\n")]
        done = place
    return merged + own[done:]


def _reached(users: Iterable[Chunk], offered: Iterable[Chunk], helpers: Helpers) -> set[Chunk]:
    return needed_by(users, offered, defined=helpers.targets)


def _leaves_a_gap(outline: str, tree: ast.Module) -> bool:
    """Whether `...` stands for the items of a table, or for all of a value or a class."""
    if "..." not in shape_of(outline):
        return False
    match tree.body:
        case [ast.Assign(value=value) | ast.AnnAssign(value=value)]:
            parts = getattr(value, "elts", [value])
        case [ast.ClassDef(body=[*_, ast.Expr(value=value)])] if "def " not in outline:
            parts = [value]
        case _:
            parts = []
    return any(isinstance(part, ast.Constant) and part.value is ... for part in parts)
