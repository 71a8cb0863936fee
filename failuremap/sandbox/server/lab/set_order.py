"""A twin of the reference in which sets are read backwards. Where it differs, the answer was an accident."""

from __future__ import annotations

import ast
import builtins

from .bench import PROGRAM_FILE
from .meter import call_of, metered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

_HOOK = "__fmap_backwards__"


class _Backwards(set):  # type: ignore[type-arg]
    def __iter__(self) -> Iterator[Any]:
        yield from list(super().__iter__())[::-1]

    def pop(self) -> Any:
        for member in self:
            self.remove(member)
            return member
        return super().pop()


class _Rewriter(ast.NodeTransformer):
    """Passes the value of each expression that could make a set through the hook."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr) or type(node).__name__.startswith("MatchValue"):
            return node
        self.generic_visit(node)
        makes_one = isinstance(node, (ast.Set, ast.SetComp)) or (
            isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("set", "")
        )
        is_algebra = isinstance(node, ast.BinOp) and isinstance(
            node.op, (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Sub)
        )
        return call_of(_HOOK, node) if makes_one or is_algebra else node  # type: ignore[arg-type]


def with_sets_backwards(source: str) -> CodeType | None:
    """None if the program makes no set."""
    tree = ast.parse(source)
    if not any(
        isinstance(node, (ast.Set, ast.SetComp)) or getattr(node, "id", "") == "set"
        for node in ast.walk(tree)
    ):
        return None
    vars(builtins)[_HOOK] = lambda value: _Backwards(value) if type(value) is set else value
    return metered(_Rewriter().visit(tree), PROGRAM_FILE)
