"""Programs that are one edit from a given one. They are made by cutting and pasting its text."""

from __future__ import annotations

import ast
from itertools import accumulate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from .operators import Operator

# No answer depends on these, or their parts have no reliable positions.
_PASSED_OVER = ("annotation", "returns", "decorator_list", "exc", "cause", "msg", "pattern", "type", "bases")
_NEVER_IN_BRACKETS = (ast.Slice, ast.Starred, ast.stmt)
_GIVE_NUMBERS = ("len", "sum", "int", "round", "min", "max", "abs", "index", "find", "count", "floor", "ceil")
_MOST_VARIABLES = 12


class Site:
    """Where a node stands, and what an operator may use there."""

    def __init__(self, source: str, constants: Sequence[Any]) -> None:
        self.constants = constants
        self.parent: Any = None
        self.field = ""
        self.variables: list[str] = []
        self._source = source.encode()
        self._starts = [0, *accumulate(len(line) + 1 for line in self._source.split(b"\n"))]

    def bare(self, node: Any) -> str:
        return self._source[slice(*self._span(node))].decode()

    def text(self, node: Any) -> str:
        """The node's source, in brackets where it may need them as an operand."""
        return _bracketed(node, self.bare(node))

    def around(self, node: Any) -> tuple[str, str]:
        start, end = self._span(node)
        return self._source[:start].decode(), self._source[end:].decode()

    def replacing(self, node: Any, text: str) -> str:
        return _bracketed(node, text).join(self.around(node))

    def may_be_a_number(self, node: Any) -> bool:
        if isinstance(node, ast.BinOp):
            sides = (node.left, node.right)
            return not any(
                isinstance(side, (ast.List, ast.Tuple, ast.JoinedStr)) or _is_text(side) for side in sides
            )
        if isinstance(node, ast.Call):
            return getattr(node.func, "id", getattr(node.func, "attr", "")) in _GIVE_NUMBERS
        is_in_a_range = (
            getattr(getattr(self.parent, "func", None), "id", "") == "range" and self.field == "args"
        )
        return is_in_a_range or isinstance(self.parent, (ast.Slice, ast.Return))

    def _span(self, node: Any) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset


def mutants_of(
    source: str, operators: Sequence[tuple[Operator, Any]], constants: Sequence[Any] = ()
) -> Iterator[tuple[Any, str]]:
    """Yield (the edited node, the mutant's source), operator by operator. A few may not compile."""
    site, seen = Site(source, constants), {source}
    places = list(_places(ast.parse(source), []))
    for operator, kinds in operators:
        for node, site.parent, site.field, site.variables in places:
            if isinstance(node, kinds):
                for text in list(operator(node, site)):
                    mutant = site.replacing(node, text)
                    if text != site.bare(node) and mutant not in seen:
                        seen.add(mutant)
                        yield node, mutant


def tidied(source: str) -> str:
    """The source without the needless brackets that pasting has left."""
    return ast.unparse(ast.parse(source)) + "\n"


def constants_in(source: str) -> list[Any]:
    tree = ast.parse(source)
    found = (node.value for node, *_ in _places(tree, []) if isinstance(node, ast.Constant))
    return [value for value in found if type(value) in (int, float, str)]


def _places(parent: ast.AST, variables: list[str]) -> Iterator[tuple[Any, ast.AST, str, list[str]]]:
    """Each node that may be edited, with its parent, its field there, and the variables of its function."""
    if isinstance(parent, (ast.FunctionDef, ast.Lambda)):
        variables = list(dict.fromkeys([*_variables(parent), *variables]))[:_MOST_VARIABLES]
    for field, value in ast.iter_fields(parent):
        for node in () if field in _PASSED_OVER else value if isinstance(value, list) else [value]:
            if isinstance(node, ast.AST) and not _is_left_alone(node):
                if hasattr(node, "lineno") and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                    yield node, parent, field, variables
                yield from _places(node, variables)


def _is_left_alone(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _variables(function: ast.AST) -> Iterator[str]:
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))


def _bracketed(node: ast.AST, text: str) -> str:
    return text if isinstance(node, _NEVER_IN_BRACKETS) else f"({text})"
