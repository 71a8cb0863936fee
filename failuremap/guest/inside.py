"""Where a repair defines a class again, the helpers that extend it must extend the new one.

A repair's own globals, and what of them it shares with the script when both are in one process.

Grading inside: the script calls the repair directly, as plain Python would. The repair can forge this.
"""

from __future__ import annotations

import builtins
import os
import sys
from time import monotonic

from ..sandbox.server.child import Child, Parcel
from .hidden_calls import checks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import CodeType
    from typing import Any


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


_MODULE = "repair"  # not `__main__`: a reply often ends with a demonstration
_UNSET = object()


def new_module(path: str) -> dict[str, Any]:
    module = sys.modules[_MODULE] = type(sys)(_MODULE)
    module.__file__ = path
    return vars(module)


class Guest:
    """A repair that runs in the script's process, with globals of its own.

    As in plain Python, a helper's name has one value for both. Any other name stays with the side that binds
    it.
    """

    def __init__(
        self, script: dict[str, Any], code: CodeType, target: str, given: Iterable[str], withheld: Any
    ) -> None:
        self._script = script
        self._code = code
        self._target = target
        self._withheld = frozenset(withheld)
        self._given = frozenset([*given, target])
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
        if self._target in bound and own.isdisjoint([*before, *self._withheld, *vars(builtins)]):
            self._own.update((name, script[name]) for name in bound)
            self._shared.clear()
            rebase(before, script | {"__name__": _MODULE})
            return
        for name in bound:
            del script[name]
        script.update(before)
        self.load()

    def solve(self, /, *arguments: Any, **keywords: Any) -> Any:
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


class InsideRun(Child):
    """Runs the script once for each variant, with new globals each time and a marker on stdout in between.

    It stops after a variant that does not exit 0, or when the next would get much less than a whole timeout.
    """

    def _prepared(self, received: bytes) -> list[CodeType]:
        parcel = Parcel(received)
        orders = parcel.payload
        deadline = monotonic() + orders["patience"]
        script, code = self._code(parcel.bytecode), parcel.companion("repair.py")

        def main_for(n: int | None) -> dict[str, Any]:
            names = self._new_main()
            guest = Guest(names, code, orders["target"], orders["given"], orders["withheld"])
            load = guest.move_in if orders["is_together"] else guest.load
            names.update(zip(orders["hooks"], (n, guest.solve, load, checks_of)))
            return names

        *earlier, last = orders["variants"]
        for n in earlier:
            try:
                exec(script, main_for(n))
            except SystemExit as end:
                if end.code not in (None, 0):
                    raise
            if monotonic() > deadline or not _flushed():
                raise SystemExit
            os.write(1, orders["marker"])
        main_for(last)
        return [script]


def _flushed() -> bool:
    if sys.stdout is not sys.__stdout__ or sys.stdout is None or sys.stdout.closed:
        return False
    sys.stdout.flush()
    return True
