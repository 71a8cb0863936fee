"""A repair's own globals, and what of them it shares with a script that runs in the same process."""

from __future__ import annotations

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from types import CodeType
    from typing import Any

_MODULE = "repair"  # not `__main__`: a reply often ends with a demonstration
_UNSET = object()


def new_module(path: str) -> dict[str, Any]:
    module = sys.modules[_MODULE] = type(sys)(_MODULE)
    module.__file__ = path
    return vars(module)


def rebase(before: dict[str, Any], after: dict[str, Any]) -> None:
    """Make helper classes extend the repair's new versions of their bases.

    The arguments are the repair's globals from before its code ran, and from after.
    """
    own = ("__main__", after.get("__name__"))
    classes = {
        name: item for name, item in before.items() if isinstance(item, type) and item.__module__ in own
    }
    replaced = {
        old: new
        for name, old in classes.items()
        if isinstance(new := after.get(name), type) and new is not old
    }
    for kind in classes.values():
        if kind not in replaced and not replaced.keys().isdisjoint(kind.__bases__):
            try:
                kind.__bases__ = tuple(replaced.get(base, base) for base in kind.__bases__)
            except TypeError:  # their instances are laid out differently
                continue


class RepairInScript:
    """A repair that runs in the script's process, with globals of its own.

    As in plain Python, a helper's name has one value for both, and so has each that is `taken`. Any other
    name stays with the side that binds it.
    """

    def __init__(
        self,
        script: dict[str, Any],
        code: CodeType,
        target: str,
        given: Iterable[str],
        withheld: Iterable[str],
        taken: Sequence[str],
    ) -> None:
        self._script = script
        self._code = code
        self._target = target
        self._withheld = frozenset(withheld)
        self._taken = taken
        self._given = frozenset([*given, target, *taken])
        self._own = new_module(code.co_filename)
        self._shared = dict.fromkeys((self._given - {target}).intersection(_names_in(code)), _UNSET)

    def load(self) -> None:
        for name, value in self._script.items():
            if name not in self._withheld and not name.startswith("__"):
                self._own[name] = value
        self._shared = {name: self._own.get(name, _UNSET) for name in self._shared}
        helpers_alone = dict(self._own)
        exec(self._code, self._own)
        rebase(helpers_alone, self._own)
        self._share()
        self._script.update((name, self._own[name]) for name in self._taken)

    def move_in(self) -> None:
        """Load the repair into the script's own globals, unless a name of its own would touch the script.

        Then a global that either binds again is seen at once, even in the middle of a generator.
        """
        script, before = self._script, dict(self._script)
        script["__name__"] = _MODULE
        try:
            exec(self._code, script)
        finally:
            script["__name__"] = before["__name__"]
        bound = {name for name, value in script.items() if before.get(name, _UNSET) is not value}
        own = {name for name in bound - self._given if not name.startswith("__")}
        if bound >= {self._target, *self._taken} and own.isdisjoint(
            [*before, *self._withheld, *vars(builtins)]
        ):
            self._own.update((name, script[name]) for name in bound)
            self._shared.clear()
            rebase(before, script | {"__name__": _MODULE})
            return
        for name in bound:
            del script[name]
        script.update(before)
        self.load()

    def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        self._share()
        try:
            return self._own[self._target](*arguments, **keywords)
        finally:
            self._share()

    def _share(self) -> None:
        for name, last in self._shared.items():
            own = self._own.get(name, _UNSET)
            value = self._script.get(name, _UNSET) if own is last else own
            if value is not _UNSET:
                self._script[name] = self._own[name] = self._shared[name] = value


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is type(code):
            yield from _names_in(constant)
