"""Where in a program a number is ever negative.

Most mutants that survive only put `abs` or `max(0, ...)` round a number that never is. One run of the
reference shows which those are, and they need not be run at all.
"""

from __future__ import annotations

import ast
import builtins

from .meter import call_of
from .mutants import mutants_of
from .operators import VALUES, hide_a_sign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Signs(ast.NodeTransformer):
    """Rewrites a program so that it adds to `met` each place where `abs` or `max(0, ...)` could matter."""

    def __init__(self, source: str) -> None:
        self.met: set[str] = set()
        self._places = {mutant: _place(node) for node, mutant in mutants_of(source, [(hide_a_sign, VALUES)])}
        self._watched = set(self._places.values())
        vars(builtins)["__fmap_sign__"] = self._note

    def could_differ(self, mutant: str, met: set[str]) -> bool:
        """Whether the mutant might have acted otherwise, in a run that `met` these places."""
        return mutant not in self._places or self._places[mutant] in met

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.expr) and _place(node) in self._watched:
            return call_of("__fmap_sign__", node, ast.Constant(_place(node), lineno=1, col_offset=0))
        return node

    def _note(self, value: Any, place: str) -> Any:
        if not ((type(value) is int and value >= 0) or (type(value) is float and value > 0)):
            self.met.add(place)
        return value


def _place(node: Any) -> str:
    return f"{node.lineno} {node.col_offset} {node.end_lineno} {node.end_col_offset}"
