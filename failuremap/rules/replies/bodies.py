"""Finds the body that a block may open with: indented, at the margin, or stripped of its first indent."""

from __future__ import annotations

import re

from failuremap.rules.replies.chunks import Chunk, before_solve, chunks_of
from failuremap.rules.replies.trees import tree_of

_INDENT = "    "


def split_at_end_of_body(chunks: list[Chunk]) -> tuple[Chunk | None, list[Chunk]]:
    """The body, if there is one, and the chunks that follow it."""
    first = _with_its_first_indent(chunks[0])
    if first.margin:
        return (first, chunks[1:]) if _is_a_body(first, is_alone=len(chunks) == 1) else (None, chunks)
    size = _size_of_body_at_the_margin(chunks)
    return Chunk([line for chunk in chunks[:size] for line in chunk.lines]) if size else None, chunks[size:]


def indented(body: Chunk) -> str:
    if body.margin:
        return body.text
    return "".join(
        f"{_INDENT}{line.text}\n" if line.text and not line.is_in_a_string else f"{line.text}\n"
        for line in body.lines
    )


def _with_its_first_indent(chunk: Chunk) -> Chunk:
    """Stripping a reply takes the indent from a body's first line, and leaves it on the others."""
    starts = [line for line in chunk.lines if line.starts_something]
    if len(starts) < 2 or chunk.margin or chunk.defines_solve or chunk.parses:
        return chunk
    least = min(starts[1:], key=lambda line: line.indent)
    margin = least.text[: least.indent]
    text = "".join(f"{margin if line is starts[0] else ''}{line.text}\n" for line in chunk.lines)
    return chunks_of(text)[0] if margin and tree_of(f"if True:\n{text}") else chunk


def _is_a_body(chunk: Chunk, *, is_alone: bool) -> bool:
    """Indented code may also be a function in a list, or a module's first line after a stray space."""
    if chunk.returns:
        return True
    return not (chunk.defines_solve or chunk.is_only_helpers) and (is_alone or chunk.margin != " ")


def _size_of_body_at_the_margin(chunks: list[Chunk]) -> int:
    """It runs to a `return` that always happens, or else to the end of the block or the next `solve`."""
    own = before_solve(chunks)
    if any(chunk.returns for chunk in own):
        return next((n + 1 for n, chunk in enumerate(own) if re.match(r"return\b", chunk.head)), len(own))
    if len(own) < len(chunks):  # a body may define an inner `solve`, and return what that gives
        return len(chunks) if any(chunk.returns and chunk.calls_solve for chunk in chunks) else 0
    is_something_else = any(chunk.has_a_definition or chunk.calls_solve for chunk in own)
    return 0 if is_something_else or all(chunk.is_only_helpers for chunk in own) else len(own)
