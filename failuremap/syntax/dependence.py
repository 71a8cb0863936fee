"""What a program's top-level statements need of one another, and so which of them must be run together."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Protocol, TypeVar

from failuremap.syntax.statements import Statement, bound_by

_STATEFUL_MODULES = re.compile(r"\b(?:decimal|random)\b")  # a setting of one bears on all its names
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_CONTAINERS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


class UsesNames(Protocol):
    """A `Statement`, or other code of which the same is known or guessed."""

    @property
    def reads(self) -> Set[str]: ...

    @property
    def binds(self) -> Set[str]: ...

    @property
    def changes(self) -> Set[str]: ...


_Item = TypeVar("_Item", bound=UsesNames)


def set_by(item: UsesNames) -> Set[str]:
    return item.binds | item.changes


def needed(
    names: Iterable[str], offered: Iterable[_Item], sets: Callable[[_Item], Set[str]] = set_by
) -> set[_Item]:
    """The offered items that set these names, and those that set what they read in turn."""
    pending, setters = list(names), defaultdict[str, list[_Item]](list)
    for item in offered if pending else ():
        for name in sets(item):
            setters[name].append(item)
    found: set[_Item] = set()
    while pending:
        for item in set(setters.pop(pending.pop(), [])) - found:
            found.add(item)
            pending += item.reads
    return found


class Dependence:
    """Follows also what a statement may alter without naming it, through the functions that it calls."""

    def __init__(self, items: Sequence[Statement]) -> None:
        self._items = items
        self._setters: dict[str, list[Statement]] = {}
        for item in items:
            for name in item.binds | item.changes:
                self._setters.setdefault(name, []).append(item)
        self._set_by_functions = {name for item in items if item.is_definition for name in item.declares}
        self._of_stateful_modules = bound_by(
            item for item in items if item.is_import and _STATEFUL_MODULES.search(ast.unparse(item.node))
        )

    def bound_up_with(self, names: Iterable[str], chosen: Iterable[Statement]) -> set[Statement]:
        """The chosen statements, and all that must run afresh beside them if the names get other values.

        The other statements owe these nothing, so they can all run first.
        """
        stale, found = set(names), set[Statement]()
        more = set(chosen)
        while True:
            found |= more
            stale.update(name for item in more for name in item.binds | self.altered_by(item))
            more = {item for item in self._items if (item.reads | item.binds) & stale} - found
            if not more:
                return found

    def altered_by(self, item: Statement) -> set[str]:
        """The names whose objects the statement may alter as it runs, as a decorator alters its registry.

        What a call does is not known, so every name counts that it can reach and that may hold state.
        """
        names = item.reads_at_once
        if not (item.changes or any(map(_runs_other_code, _run_at_once(item.node)))):
            return {name for name in names if len(self._setters.get(name, ())) > 1}
        reached = self.reached_from(names)
        is_a_setting = item.changes and reached & self._of_stateful_modules
        settings = self._of_stateful_modules if is_a_setting else set()
        return {name for name in reached if self._may_vary(name)} | item.changes | settings

    def is_for_its_effect(self, item: Statement, apart_from: Set[str]) -> bool:
        """Whether it may be there only to alter something, as `fill()` is, and uses none of these names."""
        is_such = item.is_definition or isinstance(item.node, ast.Expr | ast.For)
        return is_such and not (item.binds | self.reached_from(item.reads)) & apart_from

    def reached_from(self, names: Iterable[str]) -> set[str]:
        reached, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in reached:
                reached.add(name)
                pending += (read for item in self._setters.get(name, ()) for read in item.reads)
        return reached

    def _may_vary(self, name: str) -> bool:
        setters = self._setters.get(name, [])
        return len(setters) > 1 or name in self._set_by_functions or any(map(_may_hold_state, setters))


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run when it does: all but the bodies of the functions that it defines."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, _FUNCTIONS) and isinstance(child, ast.stmt)):
            yield from _run_at_once(child)


def _runs_other_code(node: ast.AST) -> bool:
    is_a_subclass = isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords)
    is_decorated = bool(getattr(node, "decorator_list", ()))
    return is_a_subclass or is_decorated or isinstance(node, ast.Call | ast.AugAssign)


def _may_hold_state(item: Statement) -> bool:
    node = item.node
    if isinstance(node, _FUNCTIONS) and node.decorator_list:
        return True
    parts = list(_run_at_once(node))
    if item.is_definition:  # a class is made again only if it must be, since its instances would differ
        return any(
            isinstance(part, _CONTAINERS) or getattr(part, "name", "") == "__init_subclass__"
            for part in parts
        )
    return not item.is_import and any(isinstance(part, _CONTAINERS | ast.Call) for part in parts)
