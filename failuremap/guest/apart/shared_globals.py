"""The globals that a script and a repair both use, and that one of them changes. Every message carries them.

A place is a global, an attribute of a global class or function, or a setting of the library. An object that
was there once the repair had loaded has a path, by which the repair's side finds its own copy and changes
that in place. So whatever else holds the copy sees the change.
"""

from __future__ import annotations

import os
from types import FunctionType

from ..codec import attributes, library_types
from ..codec.known_names import is_enumeration
from ..codec.nodes import PATH
from ..messages import MalformedMessageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

ANY = "*"  # among the writable places
ABSENT: Any = object()


class SharedGlobals:
    """`writable` has the places that the repair may set. `Name.` stands for all of a class's data."""

    def __init__(self, module: dict[str, Any], names: Iterable[str], writable: Iterable[str]) -> None:
        self.names = tuple(names)
        self.originals: dict[str, Any] = {}
        self.paths: dict[int, str] = {}
        self._module = module
        self._writable = frozenset(writable)
        self._definitions: dict[str, Any] = {}
        self._amendments: list[tuple[Any, Any, Any, Any]] = []

    def is_writable(self, place: str) -> bool:
        owner, dot, _ = place.partition(".")
        is_data = bool(dot) and place not in self._definitions and owner + dot in self._writable
        return is_data or place in self._writable or ANY in self._writable

    def snapshot(self) -> dict[str, tuple[Any, dict[Any, Any]]]:
        return {place: (value, dict(_mapping_of(value))) for place, value in self._places()}

    def settle(self, of_helpers: dict[str, tuple[Any, dict[Any, Any]]] | None = None) -> None:
        """Note the objects that are there now, and how the repair has changed a snapshot of the helpers."""
        self._definitions = {place: value for place, value in self._places() if _is_a_definition(value)}
        pending = [(PATH + place, value) for place, value in self.read().items()]
        for path, value in pending:
            if id(value) not in self.paths and not _is_plain(value):
                if type(value) is not tuple:
                    self.originals[path], self.paths[id(value)] = value, path
                pending += (
                    (f"{path}/{step}", part) for step, part in _parts_of(value) if not _is_plain(part)
                )
        for place, value in self.read().items() if of_helpers is not None else ():
            old, items = (of_helpers or {}).get(place, (ABSENT, {}))
            mapping = _mapping_of(value)
            changes: list[tuple[Any, Any, Any, Any]] = [(None, place, old, value)]
            changes += ((mapping, key, items.get(key, ABSENT), item) for key, item in mapping.items())
            self._amendments += (change for change in changes if not _is_same(*change[2:]))

    def read(self) -> dict[str, Any]:
        """What each place holds. A function or a class that has not been replaced is left out."""
        return {
            place: value
            for place, value in self._places()
            if value is not self._definitions.get(place, ABSENT)
        }

    def flattened(self, *, are_writable: bool) -> list[Any]:
        """Either the places that the repair may set or the others, as: place, value, place, value."""
        pairs = (pair for pair in self.read().items() if self.is_writable(pair[0]) is are_writable)
        return [part for pair in pairs for part in pair]

    def take_from_the_script(self, values: dict[str, Any]) -> None:
        """Where the repair defines a helper again, its own value holds until the script sets another."""
        now = self.read()
        for place in {**now, **values}:
            value = values.get(place, self._definitions.get(place, ABSENT))
            if value is not now.get(place, ABSENT):
                self._set(place, value)
        for mapping, key, old, own in self._amendments:
            if mapping is None and _is_same(values.get(key, ABSENT), old):
                self._set(key, own)
            elif mapping is not None and _is_same(mapping.get(key, ABSENT), old):
                mapping[key] = own

    def take_from_the_repair(self, values: dict[str, Any]) -> None:
        for place, value in values.items():
            if type(place) is not str:
                raise MalformedMessageError("it sets a global that has no name")
            owner, _, attribute = place.partition(".")
            if owner in self.names and not attribute.startswith("__") and self.is_writable(place):
                self._set(place, value)

    def _places(self) -> Iterator[tuple[str, Any]]:
        for name in self.names:
            value = _SETTINGS[name][0]() if name in _SETTINGS else self._module.get(name, ABSENT)
            if value is not ABSENT:
                yield name, value
            if self._has_places(owner := self._definitions.get(name, value)):
                for attribute, held in list(vars(owner).items()):
                    if not attribute.startswith(("__", "_abc_")):
                        yield f"{name}.{attribute}", held

    def _has_places(self, value: Any) -> bool:
        is_a_class = isinstance(value, type) and not is_enumeration(value) and not issubclass(value, tuple)
        return (is_a_class or type(value) is FunctionType) and value.__module__ in ("__main__", "repair")

    def _set(self, place: str, value: Any) -> None:
        name, _, attribute = place.partition(".")
        if name in _SETTINGS:
            _SETTINGS[name][1](value)
        elif not attribute and value is ABSENT:
            del self._module[name]
        elif not attribute:
            self._module[name] = value
        elif self._has_places(owner := self._definitions.get(name)):
            delattr(owner, attribute) if value is ABSENT else setattr(owner, attribute, value)


def _is_a_definition(value: Any) -> bool:
    return isinstance(value, type) or hasattr(type(value), "__get__")


def _is_plain(value: Any) -> bool:
    """Whether a copy of it is as good as itself."""
    kind = type(value)
    if kind in (int, str, float, bool, type(None)) or isinstance(value, type) or is_enumeration(kind):
        return True
    return kind is not tuple and library_types.name_of(kind) in library_types.IMMUTABLE


def _mapping_of(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    return {} if _is_a_definition(value) or callable(value) else getattr(value, "__dict__", {})


def _parts_of(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        for position, (key, item) in enumerate(value.items()):
            yield repr(key) if type(key) in (str, int) else f"#{position}", item
    elif isinstance(value, (list, tuple)):
        yield from enumerate(value)
    if type(value).__module__ in ("__main__", "repair", "types"):
        yield from (
            (f".{name}", item) for name, item in library_types.as_mapping(attributes.read(value)).items()
        )


def _is_same(one: Any, other: Any) -> bool:
    try:
        return one is other or (type(one) is type(other) and bool(one == other))
    except Exception:
        return False


def _decimal_context() -> tuple[Any, ...]:
    context = __import__("decimal").getcontext()
    traps = sorted(signal.__name__ for signal, is_on in context.traps.items() if is_on)
    return context.prec, context.rounding, context.Emin, context.Emax, *traps


def _set_decimal_context(fields: tuple[Any, ...]) -> None:
    context = __import__("decimal").getcontext()
    context.prec, context.rounding, context.Emin, context.Emax = fields[:4]
    for signal in list(context.traps):
        context.traps[signal] = signal.__name__ in fields[4:]


def _set_environment(pairs: tuple[str, ...]) -> None:
    wanted = library_types.as_mapping(pairs)
    for name in os.environ.keys() - wanted.keys() - _OF_THE_SANDBOX:
        del os.environ[name]
    os.environ.update(wanted)


_OF_THE_SANDBOX = frozenset(["HOME", "TMPDIR"])  # each side has its own, and they differ from run to run
_SETTINGS: dict[str, tuple[Any, Any]] = {
    "@random": (lambda: __import__("random").getstate(), lambda state: __import__("random").setstate(state)),
    "@decimal": (_decimal_context, _set_decimal_context),
    "@environ": (
        lambda: tuple(part for pair in os.environ.items() if pair[0] not in _OF_THE_SANDBOX for part in pair),
        _set_environment,
    ),
}
