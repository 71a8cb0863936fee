"""The objects of one call, as JSON.

A message is a value and a list of nodes. A value is a JSON scalar, or `[n]` for the object of node n. The
reply numbers on from the request, so sharing is kept, and an argument that was changed is changed in place.
"""

from __future__ import annotations

import json

from .kinds import FACTORIES, IMMUTABLE, MUTABLE, SETTINGS, name_of, named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SCALARS = frozenset([type(None), bool, float, str])
_LONG = 1 << 63
_OPAQUE = "opaque"
_UNBUILT = object()
# ASCII escapes would join two lone surrogates into one character.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().decode


class NotPlainError(Exception):
    pass


class Opaque:
    """Stands for what could not cross. It equals nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Graph:
    """Each side has one for each call. An `exact` one refuses to send what would arrive as something else."""

    def __init__(self, *, exact: bool) -> None:
        self.opaque: list[str] = []
        self._exact = exact
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._nodes: list[Any] = []

    def dumps(self, value: Any) -> bytes:
        self._numbers = {id(item): number for number, item in enumerate(self._objects)}
        root = self._reference(value)
        nodes: list[Any] = []
        for number, item in enumerate(self._objects):  # it grows as nodes refer to more
            received = self._nodes[number] if number < len(self._nodes) else None
            if received and received[0] not in MUTABLE:
                nodes.append(None)
            else:
                node = self._node(item)
                nodes.append(None if received and repr(node) == repr(received) else node)
        return _encode([root, nodes]).encode("utf-8", "surrogatepass")

    def loads(self, message: bytearray) -> Any:
        """Raises, and not always `ValueError`, for a message that `dumps` did not make."""
        root, self._nodes = _decode(message.decode("utf-8", "surrogatepass"))
        self._objects += map(self._empty, self._nodes[len(self._objects) :])
        for number, node in enumerate(self._nodes):
            if node and node[0] in MUTABLE:
                if name_of(type(self._objects[number])) != node[0]:
                    raise ValueError("an argument changed its type")
                MUTABLE[node[0]][1](self._objects[number], list(map(self._value, node[2:])))
        return self._value(root)

    def _reference(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SCALARS or (kind is int and -_LONG < value < _LONG):
            return value
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        return [number]

    def _node(self, value: Any) -> list[Any]:
        kind = type(value)
        name = name_of(kind)
        if (
            self._exact
            and name == "collections.defaultdict"
            and value.default_factory not in (None, *FACTORIES.values())
        ):
            raise NotPlainError("defaultdict with a factory of its own")
        if (
            not self._exact
            and issubclass(kind, tuple)
            and hasattr(kind, "_fields")
            and kind.__eq__ is tuple.__eq__
        ):
            name = "builtins.tuple"  # a named tuple compares as one
        if name in IMMUTABLE:
            return [name, *map(self._reference, IMMUTABLE[name][0](value))]
        if name in MUTABLE:
            setting = SETTINGS[name][0](value) if name in SETTINGS else None
            return [name, setting, *map(self._reference, MUTABLE[name][0](value))]
        if self._exact:
            raise NotPlainError(kind.__name__)
        return [_OPAQUE, kind.__name__]

    def _empty(self, node: list[Any]) -> Any:
        name = node[0]
        if name in SETTINGS:
            return SETTINGS[name][1](named(name), node[1])
        if name == _OPAQUE:
            self.opaque.append(str(node[1])[:60])
            return Opaque(self.opaque[-1])
        return named(name)() if name in MUTABLE else _UNBUILT

    def _value(self, reference: Any) -> Any:
        if type(reference) is not list:
            return reference
        (number,) = reference
        if self._objects[number] is _UNBUILT:
            name, *parts = self._nodes[number]
            self._objects[number] = IMMUTABLE[name][1](named(name), *map(self._value, parts))
        return self._objects[number]
