"""Finds each mention of a name in a syntax tree, and the scope that the name belongs to.

`symtable` cannot do this. It takes text and gives no nodes, so nothing could be renamed. It calls `LIMIT` a
local in a class's `LIMIT = LIMIT`, and from Python 3.12 it calls `x` a global in `[x for x in xs]`.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Role(Enum):
    """What a mention does to its name. `x += 1` is two mentions: one reads, and one binds."""

    READS = auto()
    BINDS = auto()
    DELETES = auto()
    ANNOTATES = auto()  # `x: int`, with no value
    DECLARES = auto()  # `global x` or `nonlocal x`


class Kind(Enum):
    MODULE = auto()
    CLASS = auto()
    FUNCTION = auto()
    LAMBDA = auto()
    COMPREHENSION = auto()
    TYPE_PARAMETERS = auto()


@dataclass(slots=True, eq=False)
class Scope:
    kind: Kind
    outer: Scope | None = None
    bound: dict[str, int] = field(default_factory=dict)
    """Each name that it binds, with the position of the first mention that does."""
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)

    def outwards(self) -> Iterator[Scope]:
        """This scope and each one around it, as far as the module."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


class Place(NamedTuple):
    scope: Scope
    is_in_an_annotation: bool = False
    is_never_run: bool = False  # as the annotation of a function's local variable is not

    def inner(self, kind: Kind) -> Place:
        return self._replace(scope=Scope(kind, self.scope))


class Mention(NamedTuple):
    """One use of a name. `position` counts the mentions before it, in the order in which they run."""

    name: str
    role: Role
    node: ast.AST
    place: Place
    position: int

    @property
    def home(self) -> Scope:
        """The scope whose variable this is."""
        return self._home_of(self.name)

    @property
    def is_global(self) -> bool:
        return self.home.kind is Kind.MODULE

    @property
    def is_at_the_top(self) -> bool:
        """Whether it stands in the module's own scope."""
        return self.place.scope.kind is Kind.MODULE

    @property
    def waits_for_a_call(self) -> bool:
        """Whether it is in the body of a `def`."""
        return any(scope.kind is Kind.FUNCTION for scope in self.place.scope.outwards())

    @property
    def locals(self) -> set[str]:
        """The names that would hide a global at this place."""
        names = {name for scope in self.place.scope.outwards() for name in scope.bound}
        return {name for name in names if self._home_of(name).kind is not Kind.MODULE}

    def _home_of(self, name: str) -> Scope:
        *inner, module = self.place.scope.outwards()
        sees_a_class = True  # only a class's own body does, and the type parameters in it
        for scope in inner:
            if scope.kind is not Kind.CLASS or sees_a_class:
                if name in scope.globals:
                    return module
                if name in scope.bound and name not in scope.nonlocals:
                    # The body of a class reads a global until it has bound that name.
                    is_too_early = scope.kind is Kind.CLASS and self.position < scope.bound[name]
                    return module if is_too_early else scope
            sees_a_class = sees_a_class and scope.kind is Kind.TYPE_PARAMETERS
        return module


class _Step(NamedTuple):
    """A node to visit; or, with a name and a role, a mention to note."""

    node: ast.AST
    place: Place
    name: str = ""
    role: Role = Role.BINDS


_ROLES = {ast.Load: Role.READS, ast.Store: Role.BINDS, ast.Del: Role.DELETES}


class Names:
    """The `mentions` of names in a module or a top-level statement, and the `attributes` that it uses.

    The `ignored` nodes are passed over, as if they were not there.
    """

    def __init__(self, tree: ast.AST, ignored: Container[ast.AST] = ()) -> None:
        self.mentions: list[Mention] = []
        self.attributes: list[ast.Attribute] = []
        # No recursion, since Python compiles code that is nested more deeply than it lets a function call.
        pending = [_Step(tree, Place(Scope(Kind.MODULE)))]
        while pending:
            node, place, name, role = pending.pop()
            if name:
                self._note(Mention(name, role, node, place, len(self.mentions)))
            elif node not in ignored:
                pending += reversed(list(_steps_in(node, place)))
                if isinstance(node, ast.Attribute):
                    self.attributes.append(node)

    def _note(self, mention: Mention) -> None:
        self.mentions.append(mention)
        scope = mention.place.scope
        if mention.role is Role.DECLARES:
            (scope.globals if isinstance(mention.node, ast.Global) else scope.nonlocals).add(mention.name)
        elif mention.role is Role.BINDS or (mention.role is not Role.READS and scope.kind is Kind.FUNCTION):
            scope.bound.setdefault(mention.name, mention.position)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _steps_in(node: ast.AST, place: Place) -> Iterable[_Step]:
    """The parts of a node, in the order in which they run, each with the scope in which it does."""
    match node:
        case ast.Name(name, context):
            return [_Step(node, place, name, _ROLES[type(context)])]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            return _steps_in_a_function(node, place)
        case ast.ClassDef():
            return _steps_in_a_class(node, place)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _steps_in_a_comprehension(node, place)
        case ast.AnnAssign():
            return _steps_in_an_annotated_assignment(node, place)
        case ast.Assign(targets, value):
            return _visits([value, *targets], place)
        case ast.AugAssign(ast.Name(name) as target, _, value):
            return [_Step(target, place, name, Role.READS), *_visits([value, target], place)]
        case ast.For(target, items, body, otherwise):
            return _visits([items, target, *body, *otherwise], place)
        case ast.NamedExpr(target, value):
            owner = next(scope for scope in place.scope.outwards() if scope.kind is not Kind.COMPREHENSION)
            return [*_visits([value], place), _Step(target, place._replace(scope=owner))]
        case ast.Global(names) | ast.Nonlocal(names):
            return [_Step(node, place, name, Role.DECLARES) for name in names]
        case ast.alias(name):
            return [] if name == "*" else [_Step(node, place, bound_name(node))]
        case ast.stmt() if hasattr(node, "type_params"):  # `type Pair[T] = tuple[T, T]`
            alias, *rest = ast.iter_child_nodes(node)
            return [_Step(alias, place), *_visits(rest, place.inner(Kind.TYPE_PARAMETERS))]
    # A handler of exceptions, a pattern or a type parameter may bind a name of its own.
    own = getattr(node, "name", None) or getattr(node, "rest", None)
    return [*([_Step(node, place, own)] if own else []), *_visits(ast.iter_child_nodes(node), place)]


def _visits(nodes: Iterable[ast.AST | None], place: Place) -> list[_Step]:
    """Tables of constants are most of a script, so they are searched here, which is quicker."""
    steps = []
    for node in nodes:
        if node is None or isinstance(node, ast.Constant):
            continue
        if isinstance(node, (ast.List, ast.Tuple)):
            steps += _visits(node.elts, place)
        elif isinstance(node, ast.Dict):
            steps += _visits([*node.keys, *node.values], place)
        elif node._fields:  # an operator has none
            steps.append(_Step(node, place))
    return steps


def _steps_in_a_function(node: _Function, place: Place) -> Iterator[_Step]:
    parameters = [part for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)]
    yield from _visits([*node.args.defaults, *node.args.kw_defaults], place)
    if isinstance(node, ast.Lambda):
        inside = place.inner(Kind.LAMBDA)
        yield from (_Step(parameter, inside, parameter.arg) for parameter in parameters)
        yield _Step(node.body, inside)
        return
    heading = _heading_of(node, place)
    inside = heading.inner(Kind.FUNCTION)
    annotations = [*(parameter.annotation for parameter in parameters), node.returns]
    yield from _visits(node.decorator_list, place)
    yield from _visits(getattr(node, "type_params", ()), heading)
    yield from _visits(annotations, heading._replace(is_in_an_annotation=True))
    yield _Step(node, place, node.name)
    yield from (_Step(parameter, inside, parameter.arg) for parameter in parameters)
    yield from _visits(node.body, inside)


def _steps_in_a_class(node: ast.ClassDef, place: Place) -> Iterator[_Step]:
    heading = _heading_of(node, place)
    yield from _visits(node.decorator_list, place)
    yield from _visits([*getattr(node, "type_params", ()), *node.bases, *node.keywords], heading)
    yield from _visits(node.body, heading.inner(Kind.CLASS))
    yield _Step(node, place, node.name)


def _heading_of(definition: ast.stmt, place: Place) -> Place:
    """Where the annotations or bases of a definition run."""
    return place.inner(Kind.TYPE_PARAMETERS) if getattr(definition, "type_params", ()) else place


def _steps_in_a_comprehension(node: _Comprehension, place: Place) -> list[_Step]:
    first, *others = node.generators
    elements = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    inside = _visits([first.target, *first.ifs, *others, *elements], place.inner(Kind.COMPREHENSION))
    return [_Step(first.iter, place), *inside]


def _steps_in_an_annotated_assignment(node: ast.AnnAssign, place: Place) -> Iterator[_Step]:
    yield from _visits([node.value], place)
    yield _Step(node.annotation, Place(place.scope, True, place.scope.kind is Kind.FUNCTION))
    if isinstance(node.target, ast.Name) and not node.value:
        yield _Step(node.target, place, node.target.id, Role.ANNOTATES)
    else:
        yield _Step(node.target, place)
