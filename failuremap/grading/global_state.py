"""Which globals the checks and a repair have in common, as far as the text of a script shows."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from failuremap.syntax.dependence import needed
from failuremap.syntax.statements import Statement, bound_by

ANY_PLACE = "*"
# The library's own state, and the words by which a script changes it.
_SETTINGS = {
    "@random": {"seed", "setstate"},
    "@decimal": {"getcontext", "setcontext", "localcontext"},
    "@environ": {"environ"},
}
_CHANGING = frozenset(["pop", "popitem", "popleft", "setdefault"])  # methods whose result is also used
_CHANGE_THE_FIRST = frozenset(["setattr", "delattr", "heappush", "heappop", "insort", "shuffle", "next"])
_MAY_CHANGE = _CHANGING | _CHANGE_THE_FIRST | {"patch"}
_BUILT_IN = frozenset(vars(builtins))


@dataclass(frozen=True, slots=True)
class SharedNames:
    """The globals that each message between the two sandboxes carries.

    A place is such a name, or `Name.attribute` for a class or a function, or `Name.` for all of a class's
    data. Only in the `writable` ones do the repair's changes reach the script: the checks may work out an
    expected value from any other.
    """

    names: frozenset[str] = frozenset()
    writable: frozenset[str] = frozenset()

    def __or__(self, other: SharedNames) -> SharedNames:
        return SharedNames(self.names | other.names, self.writable | other.writable)


class GlobalUses:
    """What a script's `checks` do with the `usable` names, which are those that a repair may use."""

    def __init__(
        self, checks: Sequence[Statement], helpers: Set[Statement], usable: Set[str], targets: Set[str]
    ) -> None:
        self._targets = targets
        self._checks = checks
        self._helpers = helpers
        self._definitions = {
            name: item for item in (*helpers, *checks) if item.is_definition for name in item.binds
        }
        self._run = self._with_callees(item for item in checks if not item.is_definition)
        self._usable = usable & {name for item in self._run for name in item.reads | _changed_by(item)}
        if self._usable:  # what works out an expected value may leave it in a table
            oracles = self._with_callees(filter(self._is_an_oracle, checks))
            self._usable -= {name for item in oracles for name in _changed_by(item)}

    def possible(self) -> SharedNames:
        """All that the checks can reach."""
        return SharedNames(frozenset(self._usable | self._settings(_SETTINGS)), frozenset([ANY_PLACE]))

    def evident(self, changed_by_stages: Set[str]) -> SharedNames:
        """What the checks plainly set or look at, though no stage may use it as a right repair would."""
        settings = self._settings(["@decimal", "@environ"])
        if not (usable := self._usable - changed_by_stages):
            return SharedNames(frozenset(settings))
        changed = usable & {name for item in self._run for name in _changed_by(item)}
        looked_at, used = set[str](), set[str]()
        for item in self._checks:
            for name, is_looked_at in self._loads(item.node):
                (looked_at if is_looked_at else used).add(name)
        kinds = {name: type(item.node) for name, item in self._definitions.items()}
        data = {name for name in usable if kinds.get(name, ast.ClassDef) is ast.ClassDef}
        # A repair that sets one of these can change only the checks that ask what it has set.
        used = self._reached(used)
        own = (data & (changed | self._reached(looked_at))) - used
        own -= bound_by(item for item in self._helpers if not item.is_definition and item.reads & used & data)
        places = (name + "." * (name in kinds) for name in own)
        return SharedNames(frozenset(changed | own | settings), frozenset(places))

    def _settings(self, wanted: Iterable[str]) -> set[str]:
        words = {word for item in self._run for word in item.words}
        return {name for name in wanted if words & _SETTINGS[name]}

    def _with_callees(self, items: Iterable[Statement]) -> list[Statement]:
        found = list(items)
        names = (name for item in found for name in item.reads)
        return [*found, *needed(names, self._definitions.values(), lambda item: item.binds)]

    def _reached(self, names: Set[str]) -> set[str]:
        """These names, and all that the helpers make them from."""
        makers = needed(names, self._helpers, lambda item: item.binds)
        return set(names).union(*(item.reads for item in makers))

    def _is_an_oracle(self, item: Statement) -> bool:
        if not isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef):
            return False
        gives = any(isinstance(node, ast.Return) and node.value for node in ast.walk(item.node))
        return gives and not any(other.reads & self._targets for other in self._with_callees([item]))

    def _loads(self, node: ast.AST) -> Iterator[tuple[str, bool]]:
        """Each name whose value is used, and whether that is only to give it to `check` as what was found."""
        match node:
            case ast.Call(ast.Name("check"), [label, actual, *rest], keywords):
                known = bound_by(self._helpers)
                for part in actual.elts if isinstance(actual, ast.List | ast.Tuple) else [actual]:
                    names = {item.id for item in ast.walk(part) if isinstance(item, ast.Name)} - _BUILT_IN
                    yield from ((name, len(names) == 1 and names <= known) for name in names)
                parts: Iterable[ast.AST] = [label, *rest, *keywords]
            case ast.Expr(ast.Call(_, arguments, keywords) as call) if not _is_called(call, "check"):
                parts = [*arguments, *keywords]
            case ast.Subscript(_, index, ast.Store() | ast.Del()):
                parts = [index]
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                parts = []
            case ast.Name(name, ast.Load()):
                yield name, False
                parts = []
            case _:
                parts = ast.iter_child_nodes(node)
        for child in parts:
            yield from self._loads(child)


def changed_by(items: Iterable[Statement]) -> set[str]:
    """The globals that these definitions plainly change when they are called."""
    return {name for item in items if item.is_definition for name in _changed_by(item)}


def _changed_by(item: Statement) -> set[str]:
    found = set(item.changes_when_called if item.is_definition else item.changes)
    for node in ast.walk(item.node) if item.is_definition or item.words & _MAY_CHANGE else ():
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method in _CHANGING:
                found.add(name)
            case ast.Call(function, [ast.Name(name), *_]) if _last_word(function) in _CHANGE_THE_FIRST:
                found.add(name)
    return (found & item.reads) | item.declares | (set() if item.is_definition else item.binds)


def _last_word(function: ast.expr) -> str:
    """The name that is called. `patch.dict` and `patch.object` count as `setattr`."""
    if isinstance(function, ast.Attribute):
        return "setattr" if _last_word(function.value) == "patch" else function.attr
    return function.id if isinstance(function, ast.Name) else ""


def _is_called(call: ast.Call, name: str) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id == name
