"""An answer for a reply that mends only helpers. What it leaves out stays as in `broken`."""

import ast

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.blocks import Block
from failuremap.rules.replies.helpers import helpers_in
from failuremap.rules.replies.needs import mends_in, needed, shows, with_what_it_needs
from failuremap.rules.replies.source import Chunk, Prompt


def mended_helpers(blocks: list[Block], prompt: Prompt) -> list[Chunk] | None:
    """The mended helpers, what they need, and the `solve` of `broken`. None if the reply mends no helper."""
    helpers = helpers_in(prompt.helpers)
    mending = [block for block in blocks if helpers.mended_by(block.chunks)] if prompt.broken else []
    mending = [block for block in mending if mends_in(block, blocks, helpers)] or mending
    for block in reversed(mending):
        if mends := [
            chunk for chunk in block.chunks if helpers.is_mended_by(chunk) and _is_code(chunk, block)
        ]:
            break
    else:
        return None
    offered = [chunk for chunk in block.chunks if not shows(chunk) or chunk.is_definition]
    kept = {*mends, *needed(mends, offered, {ENTRY_POINT, *helpers.names})}
    head = [chunk for chunk in block.chunks if chunk in kept or _imports_all(chunk)]
    chunks = with_what_it_needs(
        Answer(block, [*head, Chunk(f"\n{prompt.broken}")], []), blocks, prompt.helpers
    )
    return None if _renames_solve(blocks, chunks, prompt) else chunks


def _is_code(chunk: Chunk, block: Block) -> bool:
    """Whether a chunk is meant as code, even if it is faulty. Prose may have `LIMIT = 4 -> 5`."""
    return chunk.may_parse or chunk.is_definition or block.is_fenced


def _imports_all(chunk: Chunk) -> bool:
    return chunk.shape.endswith(" import *") and not shows(chunk)


def _renames_solve(blocks: list[Block], chunks: list[Chunk], prompt: Prompt) -> bool:
    """Whether the reply has a new function that takes what `solve` takes, and that no helper uses."""
    known = helpers_in(prompt.helpers).names.union(*(chunk.defines for chunk in chunks))
    wanted = _parameters(Chunk(f"{prompt.signature} pass"))
    others = (chunk for block in blocks for chunk in block.chunks if chunk.is_definition)
    return bool(wanted) and any(chunk.name not in known and _parameters(chunk) == wanted for chunk in others)


def _parameters(chunk: Chunk) -> list[str]:
    match chunk.tree:
        case ast.Module([ast.FunctionDef(args=arguments) | ast.AsyncFunctionDef(args=arguments)]):
            return [node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)]
    return []
