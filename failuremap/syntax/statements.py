"""A module's top-level statements, and the global names that each reads and sets.

What both reading a case folder and taking a script apart must know of Python's syntax.
"""

from __future__ import annotations

import ast
import dis
import re
import warnings
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from types import CodeType

from failuremap.sizes import MIB

LARGEST_SOURCE = MIB
_FILE = "<fmap-source>"
_READS = {dis.opmap.get(name) for name in ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")}
_BINDS = {dis.opmap[name] for name in ("STORE_NAME", "STORE_GLOBAL")}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]  # the lowest bit of its argument is a flag
_BEFORE_A_STATEMENT = re.compile(rb"\n(?!(?:else|elif|except|finally)\b)(?=[A-Za-z_])")
# Each of these bears on how other statements compile.
_ACROSS_STATEMENTS = re.compile(rb"__future__|global\b|coding[:=]")
_LARGEST_CACHED = 1 << 15
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

warnings.filterwarnings("ignore", module=re.escape(_FILE))  # a stranger's style is not our user's concern


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A top-level statement, with the globals that it `reads` and `binds`.

    `changes` holds the names whose objects it alters in place, as `table[0] = 1` and `rows.sort()` do.
    `words` holds every global and attribute that it names.
    """

    node: ast.stmt
    reads: frozenset[str]
    binds: frozenset[str]
    changes: frozenset[str]
    words: frozenset[str]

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


def written_again(source: str) -> dict[Statement, str]:
    """Each statement with its text, as `ast.unparse` has it. Their line numbers are not the source's.

    Stages and variants have most statements in common, so the source is read in pieces, which are cached.
    """
    content = source.encode("utf-8", "surrogatepass")
    if len(content) <= LARGEST_SOURCE and not _ACROSS_STATEMENTS.search(content):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
            pieces = _BEFORE_A_STATEMENT.split(content)  # if one is cut wrongly, it does not compile
            read = ((_cached if len(piece) < _LARGEST_CACHED else _read)(piece) for piece in pieces)
            return {replace(item): text for pairs in read for item, text in pairs}
    return {item: ast.unparse(item.node) for item in statements(parsed(content))}


def _read(piece: bytes) -> list[tuple[Statement, str]]:
    return [(item, ast.unparse(item.node)) for item in statements(ast.parse(piece + b"\n", _FILE))]


_cached = lru_cache(maxsize=64)(_read)


def names_defined(source: str) -> set[str]:
    """The names of the top-level functions and classes. A repair may be too large to parse for them."""
    return set(re.findall(r"(?m)^(?:(?:async +)?def|class) +(\w+)", source))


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
    """Find a statement's globals by compiling it, so that a local with a fixture's name is not counted."""
    code = compile(ast.Module([node], []), _FILE, "exec", dont_inherit=True)
    reads = {name for inner in _within(code) for name in _names_of(_READS, inner)}
    binds = set(_names_of(_BINDS, code))
    if isinstance(node, ast.For):  # its variable is its own, though another loop may have one so named
        reads -= {part.id for part in ast.walk(node.target) if isinstance(part, ast.Name)}
    changes = () if isinstance(node, DEFINITIONS) else changed_in(node)
    words = frozenset(word for inner in _within(code) for word in inner.co_names)
    return Statement(node, frozenset(reads), frozenset(binds - {"__doc__"}), frozenset(changes), words)


def _names_of(operations: Container[int | None], code: CodeType) -> Iterator[str]:
    """The names that these operations use. `dis.get_instructions` would take twenty times as long."""
    instructions, high = code.co_code if code.co_names else b"", 0
    for operation, low in zip(instructions[::2], instructions[1::2], strict=True):
        if operation in operations:
            yield code.co_names[(high | low) >> (operation == _LOAD_GLOBAL)]
        high = (high | low) << 8 if operation == dis.EXTENDED_ARG else 0


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def changed_in(statement: ast.stmt) -> Iterator[str]:
    """The names, global or not, whose objects it alters in place."""
    for node in outside_expressions(statement):
        is_store = isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load)
        is_method_call = isinstance(node, ast.Expr) and isinstance(
            getattr(node.value, "func", None), ast.Attribute
        )
        if is_store or is_method_call:
            while isinstance(node, ast.Expr | ast.Subscript | ast.Attribute | ast.Call):
                node = node.func if isinstance(node, ast.Call) else node.value
            if isinstance(node, ast.Name):
                yield node.id


def outside_expressions(node: ast.AST) -> Iterator[ast.AST]:
    """Walk the tree, but enter no expression other than the target of an assignment.

    That skips tables of fixtures, which are most of a script and change nothing.
    """
    yield node
    if not isinstance(node, ast.expr) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        for child in ast.iter_child_nodes(node):
            yield from outside_expressions(child)


def is_a_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
