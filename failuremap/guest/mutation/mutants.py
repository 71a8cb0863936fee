"""Programs that are one edit from a given one. They are made by cutting and pasting its text."""

from __future__ import annotations

import ast
from contextlib import suppress
from itertools import accumulate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    Operator = Callable[[Any, "Site"], Iterator[str]]

PATTERNS: Any = getattr(ast, "pattern", ())  # Python 3.9 has no `match`
# Annotations, messages and base classes: the audit compares nothing that shows a small mistake in these.
_PASSED_OVER = ("annotation", "returns", "exc", "cause", "msg", "bases")
_NEVER_IN_BRACKETS = (ast.Slice, ast.Starred, ast.stmt, ast.ExceptHandler, PATTERNS)
_GIVE_NUMBERS = ("len", "sum", "int", "round", "min", "max", "abs", "index", "find", "count", "floor", "ceil")
_MOST_VARIABLES = 12


class Site:
    """Where a node stands, and what an operator may use there."""

    def __init__(
        self, source: str, constants: Sequence[Any], operators: Sequence[tuple[Operator, Any]] = ()
    ) -> None:
        self.constants = constants
        self._operators = operators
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

    def around(self, node: Any, within: Any = None) -> tuple[str, str]:
        """The text before and after the node, in the whole source or `within` another node."""
        start, end = self._span(node)
        first, last = self._span(within) if within else (0, len(self._source))
        return self._source[first:start].decode(), self._source[end:last].decode()

    def with_a_part(self, node: Any, part: Any, text: str) -> str:
        """The node's source, with the text in the place of one of its parts."""
        return text.join(self.around(part, within=node))

    def mutants(self, variables: list[str]) -> Iterator[tuple[Any, str]]:
        source = self._source.decode()
        seen, places = {source}, list(_places(ast.parse(source), variables))
        for operator, kinds in self._operators:
            for node, self.parent, self.field, self.variables, is_in_a_pattern in places:
                for text in list(operator(node, self)) if isinstance(node, kinds) else ():
                    mutant = (text if is_in_a_pattern else _bracketed(node, text)).join(self.around(node))
                    if text != self.bare(node) and mutant not in seen:
                        seen.add(mutant)
                        yield node, mutant

    def edited_apart(self, node: ast.expr) -> Iterator[ast.expr]:
        """The mutants of an expression that has no reliable position in the source."""
        for _, mutant in Site(f"_ = {ast.unparse(node)}", self.constants, self._operators).mutants(
            self.variables
        ):
            with suppress(SyntaxError):
                if isinstance(statement := ast.parse(mutant).body[0], ast.Assign):
                    yield statement.value

    @property
    def is_a_default(self) -> bool:
        return self.field in ("defaults", "kw_defaults")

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
        return is_in_a_range or self.is_a_default or isinstance(self.parent, (ast.Slice, ast.Return))

    def _span(self, node: Any) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset


def mutants_of(
    source: str, operators: Sequence[tuple[Operator, Any]], constants: Sequence[Any] = ()
) -> Iterator[tuple[Any, str]]:
    """Yield (the edited node, the mutant's source), operator by operator. A few may not compile."""
    return Site(source, constants, operators).mutants([])


def tidied(source: str) -> str:
    """The source without the needless brackets that pasting has left."""
    return ast.unparse(ast.parse(source)) + "\n"


def constants_in(source: str) -> list[Any]:
    return [value for value in _constants(ast.parse(source)) if type(value) in (int, float, str)]


def _constants(tree: ast.AST) -> Iterator[Any]:
    for node, *_ in _places(tree, []):
        if isinstance(node, ast.Constant):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            for field in (part for part in node.values if isinstance(part, ast.FormattedValue)):
                yield from _constants(field.value)


def _places(
    parent: ast.AST, variables: list[str], is_in_a_pattern: bool = False
) -> Iterator[tuple[Any, ast.AST, str, list[str], bool]]:
    """Each node that may be edited, with its parent, its field there, and the variables of its function.

    Last comes whether it is in a pattern. There the only expressions to edit are literals, with no brackets.
    """
    if isinstance(parent, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
        variables = list(dict.fromkeys([*_variables(parent), *variables]))[:_MOST_VARIABLES]
    is_in_a_pattern = is_in_a_pattern or isinstance(parent, PATTERNS)
    editable = (ast.Constant, ast.UnaryOp, PATTERNS) if is_in_a_pattern else ast.AST
    for field, value in ast.iter_fields(parent):
        for node in () if field in _PASSED_OVER else value if isinstance(value, list) else [value]:
            if isinstance(node, editable) and not _is_a_docstring(node):
                if hasattr(node, "lineno") and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                    yield node, parent, field, variables, is_in_a_pattern
                if not isinstance(node, ast.JoinedStr):
                    yield from _places(node, variables, is_in_a_pattern)


def _is_a_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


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
