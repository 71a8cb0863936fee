"""The record's helpers, and which chunks of a reply mend one."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.reply_source import Chunk, chunks_of, is_hollow, outline_of, tree_of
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
