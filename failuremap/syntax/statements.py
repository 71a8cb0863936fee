"""A module's top-level statements, each with the global names that it reads, binds and changes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from failuremap.syntax.parsing import LARGEST_SOURCE, SOURCE_ERRORS, parsed
from failuremap.syntax.scopes import DEFINITIONS, Names, Role
from failuremap.syntax.statement_splitting import rough_pieces

# Each of these bears on how other statements compile.
_ACROSS_STATEMENTS = re.compile(rb"__future__|global\b|coding[:=]")
_LARGEST_CACHED = 1 << 15


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A top-level statement, with the globals that it `reads` and `binds`."""

    node: ast.stmt
    reads: frozenset[str]
    reads_at_once: frozenset[str]
    """What it reads as it runs, rather than when a function of it is called."""
    binds: frozenset[str]
    declares: frozenset[str]
    """The names in its `global` statements."""
    changes: frozenset[str]
    """The names whose objects it alters in place as it runs, as `table[0] = 1` and `rows.sort()` do."""
    words: frozenset[str]
    """Every global, attribute and imported name in it."""

    @property
    def is_import(self) -> bool:
        nodes = self.node.body if isinstance(self.node, ast.Try | ast.If) else [self.node]
        return all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, DEFINITIONS)

    @property
    def changes_when_called(self) -> frozenset[str]:
        """The globals that a definition may bind again or alter in place."""
        return self.declares | self.reads.intersection(changed_in(self.node))


def statements(module: ast.Module) -> list[Statement]:
    return [_statement(part) for node in module.body for part in _separated(node)]


def written_again(source: str) -> dict[Statement, str]:
    """Each statement with its text, as `ast.unparse` has it. Their line numbers are not the source's.

    Stages and variants have most statements in common, so the source is read in pieces, which are cached.
    """
    content = source.encode("utf-8", "surrogatepass")
    if len(content) <= LARGEST_SOURCE and not _ACROSS_STATEMENTS.search(content):
        with suppress(*SOURCE_ERRORS):
            pieces = rough_pieces(content)
            read = ((_cached if len(piece) < _LARGEST_CACHED else _read)(piece) for piece in pieces)
            return {replace(item): text for pairs in read for item, text in pairs}
    return dict(_read(content))


def names_defined(source: str) -> set[str]:
    """The names of the top-level functions and classes. A repair may be too large to parse for them."""
    return set(re.findall(r"(?m)^(?:(?:async +)?def|class) +(\w+)", source))


def bound_by(items: Iterable[Statement]) -> set[str]:
    return {name for item in items for name in item.binds}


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


def _read(piece: bytes) -> list[tuple[Statement, str]]:
    return [(item, ast.unparse(item.node)) for item in statements(parsed(piece))]


_cached = lru_cache(maxsize=64)(_read)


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
    names = Names(node)
    mentions = [item for item in names.mentions if item.is_global and not item.place.is_never_run]
    reads = [item for item in mentions if item.role is Role.READS]
    if isinstance(node, ast.For):  # its variable is its own, though another loop may have one so named
        own = {part.id for part in ast.walk(node.target) if isinstance(part, ast.Name)}
        reads = [item for item in reads if item.name not in own]
    imported = (item.node.name for item in names.mentions if isinstance(item.node, ast.alias))
    return Statement(
        node,
        reads=frozenset(item.name for item in reads),
        reads_at_once=frozenset(item.name for item in reads if not item.waits_for_a_call),
        binds=frozenset(item.name for item in mentions if item.role is Role.BINDS and item.is_at_the_top),
        declares=frozenset(item.name for item in mentions if isinstance(item.node, ast.Global)),
        changes=frozenset(() if isinstance(node, DEFINITIONS) else changed_in(node)),
        words=frozenset(
            [*(item.name for item in mentions), *(item.attr for item in names.attributes), *imported]
        ),
    )
