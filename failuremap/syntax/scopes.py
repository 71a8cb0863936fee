"""Where a top-level statement mentions global names."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace

from failuremap.syntax.statements import DEFINITIONS

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Import = ast.Import | ast.ImportFrom


@dataclass(frozen=True, slots=True)
class Mention:
    """One use of a global name. `locals` are the names that would hide a global at that place.

    Python never reads one that `is_never_run`. For `a.b.c`, `attributes` has the nodes of `a.b` and `a.b.c`.
    """

    name: str
    node: ast.AST
    locals: frozenset[str]
    is_in_an_annotation: bool
    is_never_run: bool
    attributes: tuple[ast.Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class _Scope:
    locals: frozenset[str] = frozenset()
    enclosing: frozenset[str] = frozenset()  # what a function inside it sees, which is not a class's names
    is_in_an_annotation: bool = False
    is_never_run: bool = False
    is_a_function: bool = False

    def inner(self, names: Iterable[str], declared_global: Iterable[str] = ()) -> _Scope:
        hidden = self.enclosing.union(names).difference(declared_global)
        return _Scope(hidden, hidden, self.is_in_an_annotation, self.is_never_run)

    def for_the_annotation_of(self, node: ast.AST) -> _Scope:
        is_of_a_local = self.is_a_function and isinstance(node, ast.AnnAssign)
        return replace(self, is_in_an_annotation=True, is_never_run=self.is_never_run or is_of_a_local)


def mentions(
    statement: ast.stmt, ignored: Container[ast.AST], never_run: Container[ast.AST]
) -> list[Mention]:
    """Each use of a global name in a statement.

    `ignored` holds the parts of imports that will be removed, and so make no name local.
    """
    return list(_Walker(ignored, never_run).walk(statement, _Scope()))


def bindings(node: ast.AST, ignored: Container[ast.AST] = ()) -> Iterator[tuple[str, ast.AST]]:
    """The names that a statement binds in its own scope."""
    if (name := _bound_by(node)) and node not in ignored:
        yield name, node
    if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.comprehension) and child is node.target):
                yield from bindings(child, ignored)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return None if node.name == "*" else bound_name(node)
    return (
        node.name if isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)) else None
    )


class _Walker:
    def __init__(self, ignored: Container[ast.AST], never_run: Container[ast.AST]) -> None:
        self._ignored, self._never_run = ignored, never_run

    def walk(self, node: ast.AST, scope: _Scope) -> Iterator[Mention]:
        if node in self._never_run:
            scope = replace(scope, is_never_run=True)
        attributes: list[ast.Attribute] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node)
            node = node.value
        names = node.names if isinstance(node, ast.Global) else [getattr(node, "id", None) or _bound_by(node)]
        for name in names:
            if name and name not in scope.locals and node not in self._ignored:
                yield Mention(
                    name, node, scope.locals, scope.is_in_an_annotation, scope.is_never_run, tuple(attributes)
                )
        if isinstance(node, Function):
            yield from self._function(node, scope)
        elif isinstance(node, ast.ClassDef):
            yield from self._class(node, scope)
        elif isinstance(node, Comprehension):
            yield from self._comprehension(node, scope)
        else:
            for child in ast.iter_child_nodes(node):
                is_annotation = child is getattr(node, "annotation", None)
                yield from self.walk(child, scope.for_the_annotation_of(node) if is_annotation else scope)

    def _all(self, nodes: Iterable[ast.AST | None], scope: _Scope) -> Iterator[Mention]:
        for node in filter(None, nodes):
            yield from self.walk(node, scope)

    def _function(self, node: Function, scope: _Scope) -> Iterator[Mention]:
        yield from self._all([*getattr(node, "decorator_list", ()), node.args], scope)
        yield from self._all([getattr(node, "returns", None)], replace(scope, is_in_an_annotation=True))
        body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        parameters = [part.arg for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)]
        own = [name for part in body for name, _ in bindings(part, self._ignored)]
        inner = scope.inner([*parameters, *own], _declared_global(body))
        yield from self._all(body, replace(inner, is_a_function=True))

    def _class(self, node: ast.ClassDef, scope: _Scope) -> Iterator[Mention]:
        """The mentions in a class.

        Its body reads a global until it binds that name, as in `LIMIT = LIMIT`.
        """
        yield from self._all([*node.decorator_list, *node.bases, *node.keywords], scope)
        inner = scope.inner(())
        for statement in node.body:
            bound = {binder: name for name, binder in bindings(statement, self._ignored)}
            yield from (mention for mention in self.walk(statement, inner) if mention.node not in bound)
            inner = replace(inner, locals=inner.locals.union(bound.values()))

    def _comprehension(self, node: Comprehension, scope: _Scope) -> Iterator[Mention]:
        first, *others = node.generators
        targets = (name for loop in node.generators for name, _ in bindings(loop.target))
        elements = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        yield from self.walk(first.iter, scope)
        yield from self._all([*elements, first.target, *first.ifs, *others], scope.inner(targets))


def _declared_global(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Global):
            yield from node.names
        elif not isinstance(node, DEFINITIONS):
            yield from _declared_global(ast.iter_child_nodes(node))
