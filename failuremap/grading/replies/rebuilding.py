"""An answer for a reply that mends only helpers. What it leaves out stays as in `broken`.

Works out again what the script built from a helper as it loaded, if a reply mends that helper.

The helpers have run before the repair does, so a table made with the old helper would keep the bug.
"""

import ast
import re
from collections.abc import Iterable, Sequence

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.answer_choice import Answer, mends_in, needed_by, shows, with_what_it_needs
from failuremap.grading.replies.code_blocks import Block
from failuremap.grading.replies.mended_helpers import Helpers, helpers_in
from failuremap.grading.replies.reply_source import Chunk, outline_of
from failuremap.syntax.dependence import set_by


def mended_helpers(blocks: list[Block], spec: RepairSpec) -> list[Chunk] | None:
    """The mended helpers, what they need, and the `solve` of `broken`. None if the reply mends no helper."""
    helpers = helpers_in(spec)
    mending = [block for block in blocks if helpers.mended_by(block.chunks)] if spec.broken else []
    mending = [block for block in mending if mends_in(block, blocks, helpers)] or mending
    for block in reversed(mending):
        if mends := [
            chunk for chunk in block.chunks if helpers.is_mended_by(chunk) and _is_code(chunk, block)
        ]:
            break
    else:
        return None
    offered = [chunk for chunk in block.chunks if not shows(chunk) or chunk.is_definition]
    kept = {*mends, *needed_by(mends, offered, {*spec.targets, *helpers.names})}
    head = [chunk for chunk in block.chunks if chunk in kept or _imports_all(chunk)]
    chunks = with_what_it_needs(Answer(block, [*head, Chunk(f"\n{spec.broken}")], []), blocks, spec)
    return None if _renames_solve(blocks, chunks, spec) else chunks


def _is_code(chunk: Chunk, block: Block) -> bool:
    """Whether a chunk is meant as code, even if it is faulty. Prose may have `LIMIT = 4 -> 5`."""
    return chunk.may_parse or chunk.is_definition or block.is_fenced


def _imports_all(chunk: Chunk) -> bool:
    return chunk.shape.endswith(" import *") and not shows(chunk)


def _renames_solve(blocks: list[Block], chunks: list[Chunk], spec: RepairSpec) -> bool:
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
