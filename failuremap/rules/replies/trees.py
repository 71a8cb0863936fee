"""Parsing, and small questions about what was parsed."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import DEFINITIONS, Statement, statements

_FILE = "<fmap-reply>"
_NOT_ENTERED = (*DEFINITIONS, ast.expr, ast.Expr, ast.Assign)
_MOST_STATEMENTS = 5000
# Python 3.11 reads an f-string again for each of its fields, which takes minutes for a long one.
_MOST_WORK_ON_FIELDS = 10**9
_F_STRING = re.compile(r"""fr?["']""", re.IGNORECASE)
TOO_ODD = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)
"""What Python raises for code that it cannot parse, compile or write out again."""

warnings.filterwarnings("ignore", module=re.escape(_FILE))  # a model's style is not our user's concern


def tree_of(code: str) -> ast.Module | None:
    """None if it does not parse. It is not compiled, so `return` may stand outside a function."""
    if code.count("{") * len(code) > _MOST_WORK_ON_FIELDS and _F_STRING.search(code):
        return None
    with suppress(*TOO_ODD):
        return ast.parse(code, _FILE)
    return None


def statements_of(module: ast.Module | None) -> list[Statement]:
    """Empty if they do not compile, or are too many to compile one by one."""
    if module and len(module.body) <= _MOST_STATEMENTS:
        with suppress(*TOO_ODD):
            return statements(module)
    return []


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def outside_definitions(statement: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, but it does not enter a function, a class or an expression."""
    pending = [statement]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _NOT_ENTERED):
            pending += ast.iter_child_nodes(node)


def defines_solve(statement: ast.stmt) -> bool:
    """`solve = cache(solve)` only wraps it, and `from solution import solve` only fetches it for a test."""
    for node in outside_definitions(statement):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.alias(_, name):
                if name == ENTRY_POINT:
                    return True
            case ast.Assign(targets, value) if any(_is_solve(target) for target in targets):
                if isinstance(value, ast.Lambda) or ENTRY_POINT not in names_in(value):
                    return True
            case ast.AnnAssign(target, value=ast.expr()) if _is_solve(target):
                return True
    return False


def _is_solve(target: ast.expr) -> bool:
    parts = target.elts if isinstance(target, ast.Tuple) else [target]
    return any(isinstance(part, ast.Name) and part.id == ENTRY_POINT for part in parts)


def is_prose(statement: ast.stmt) -> bool:
    """`Done`, `solve.py`, `[PYTHON]` and `Output: [3, 5]` parse, but are not meant as code."""
    match statement:
        case ast.Expr(ast.Name() | ast.Attribute() | ast.List() | ast.Tuple() | ast.UnaryOp() as value):
            return not any(isinstance(node, ast.Call) for node in ast.walk(value))
        case ast.AnnAssign(ast.Name(label), value=None):
            return label.istitle()
    return False
