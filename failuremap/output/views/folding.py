"""Finding the long fixture tables in a script. It is parsed, never run."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

_LONG_TABLE = 12  # lines
_LONG_LINE = 400  # characters
_LINES_KEPT = 3
_LARGEST_PARSED = 1_000_000
# A literal that contains any of these is logic rather than a table of values, and is never folded.
_LOGIC = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.IfExp)


class Fold(NamedTuple):
    """How one table is folded: the lines that are `hidden`, and those that are `shortened` if long.

    Lines count from 0.
    """

    hidden: range
    shortened: range


def folds(source: str) -> list[Fold]:
    if len(source) > _LARGEST_PARSED:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.encode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    found = []
    for lines in _tables(module):
        cut = lines.start + _LINES_KEPT if len(lines) > _LONG_TABLE else lines.stop
        found.append(Fold(range(cut, lines.stop), range(lines.start, cut)))
    return found


def is_long(line: str) -> bool:
    return len(line) > _LONG_LINE


def _tables(module: ast.Module) -> Iterator[range]:
    """The lines of each top-level container literal, and of each unbroken run of `check(...)` calls."""
    for is_check, group in groupby(module.body, _is_check):
        statements = list(group)
        if is_check:
            yield _lines(statements[0], statements[-1])
            continue
        for statement in statements:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and _is_table(statement.value):
                yield _lines(statement, statement)
            elif isinstance(statement, ast.For) and _is_table(statement.iter):
                yield _lines(statement.iter, statement.iter)


def _is_check(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("check"))):
            return True
    return False


def _is_table(value: ast.expr | None) -> bool:
    match value:
        case ast.Subscript(value=inner) | ast.Call(args=[inner]):  # `[...][N - 1]`, `json.loads("...")`
            return _is_table(inner)
        case ast.List() | ast.Tuple() | ast.Dict() | ast.Set() | ast.Constant():
            return not any(isinstance(node, _LOGIC) for node in ast.walk(value))
    return False


def _lines(first: ast.stmt | ast.expr, last: ast.stmt | ast.expr) -> range:
    return range(first.lineno - 1, last.end_lineno or last.lineno)
