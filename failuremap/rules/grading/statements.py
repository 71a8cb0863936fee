"""A module's top-level statements, and the global names that each reads and sets."""

from __future__ import annotations

import ast
import dis
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType

from failuremap.model.options import MIB

LARGEST_SOURCE = MIB
_FILE = "<fmap-source>"
_READS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

warnings.filterwarnings("ignore", module=re.escape(_FILE))  # a stranger's style is not our user's concern


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """`changes` holds the names whose objects it alters in place, as `table[0] = 1` and `rows.sort()` do."""

    node: ast.stmt
    reads: frozenset[str]
    binds: frozenset[str]
    changes: frozenset[str]

    @property
    def is_import(self) -> bool:
        nodes = self.node.body if isinstance(self.node, ast.Try | ast.If) else [self.node]
        return all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, DEFINITIONS)


def parsed(source: str | bytes) -> ast.Module:
    """Raises `SyntaxError` for whatever keeps it from compiling."""
    if len(source) > LARGEST_SOURCE:
        raise SyntaxError("it is larger than 1 MiB")
    try:
        compile(source, _FILE, "exec", dont_inherit=True)
        return ast.parse(source, _FILE)
    except (ValueError, RecursionError, MemoryError, OverflowError) as error:
        raise SyntaxError(str(error) or "it is nested too deeply") from None


def statements(module: ast.Module) -> list[Statement]:
    return [_statement(part) for node in module.body for part in _separated(node)]


def names_defined(source: str) -> set[str]:
    try:
        return {node.name for node in parsed(source).body if isinstance(node, DEFINITIONS)}
    except SyntaxError:
        return set()


def bound_by(items: Iterable[Statement]) -> set[str]:
    return {name for item in items for name in item.binds}


def _separated(node: ast.stmt) -> list[ast.stmt]:
    """`a, b = 1, 2` as two statements, so that one can be given without the other."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values) as whole) if len(targets) == len(values):
            is_literal = not any(isinstance(part, ast.Name | ast.Starred) for part in ast.walk(whole))
            if is_literal and all(isinstance(target, ast.Name) for target in targets):
                pairs = zip(targets, values, strict=True)
                return [ast.copy_location(ast.Assign([target], value), node) for target, value in pairs]
    return [node]


def _statement(node: ast.stmt) -> Statement:
    """The compiler knows which names are global, so a local that shares a fixture's name draws nothing in."""
    code = compile(ast.Module([node], []), _FILE, "exec", dont_inherit=True)
    reads = {
        step.argval
        for inner in _within(code)
        for step in dis.get_instructions(inner)
        if step.opname in _READS
    }
    binds = {
        step.argval for step in dis.get_instructions(code) if step.opname in ("STORE_NAME", "STORE_GLOBAL")
    }
    if isinstance(node, ast.For):  # its variable is its own, though another loop may have one so named
        reads -= {part.id for part in ast.walk(node.target) if isinstance(part, ast.Name)}
    changes = () if isinstance(node, DEFINITIONS) else _changed(node)
    return Statement(node, frozenset(reads), frozenset(binds - {"__doc__"}), frozenset(changes))


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _changed(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        is_store = isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load)
        is_method_call = isinstance(node, ast.Expr) and isinstance(
            getattr(node.value, "func", None), ast.Attribute
        )
        if is_store or is_method_call:
            while isinstance(node, ast.Expr | ast.Subscript | ast.Attribute | ast.Call):
                node = node.func if isinstance(node, ast.Call) else node.value
            if isinstance(node, ast.Name):
                yield node.id
