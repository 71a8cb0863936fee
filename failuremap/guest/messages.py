"""Typed messages between `fmap` and the code that runs inside the sandbox.

    class Survivors(Message):
        sources: tuple[str, ...]
        tried: int = 0

The sender passes `plain(message)` to `marshal` or `json`. The receiver calls `checked(Survivors, data)`, for
a record's code runs beside the sender and can forge what it sends, or cut it off.

A field's type is made of `bool`, `int`, `float`, `str`, `bytes`, `Any`, other messages, `A | B`, `A | None`,
`tuple[A, ...]`, `tuple[A, B]`, `list[A]` and `dict[A, B]`, but no alias. A module that defines messages needs
`from __future__ import annotations`.
"""

from __future__ import annotations

import sys
from collections import namedtuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar
    from typing import NamedTuple as Message

    _M = TypeVar("_M", bound=tuple[Any, ...])
else:

    class _NamedTupleMaker(type):
        """Does the work of `typing.NamedTuple`, since `typing` is too large to load for each run."""

        def __new__(cls, name, bases, body):
            fields = body["__annotations__"]
            defaults = [body.pop(field) for field in fields if field in body]
            body.update(__slots__=(), _scope=sys._getframe(1).f_globals)  # a server hides our modules
            return type(name, (namedtuple(name, fields, defaults=defaults),), body)

    Message = type.__new__(_NamedTupleMaker, "Message", (), {})

__all__ = ["MalformedMessageError", "Message", "checked", "plain", "prepare"]


class MalformedMessageError(Exception):
    """What was received is not of the type that was expected. The text quotes nothing of it."""


def plain(value: Any) -> Any:
    """The value with each message in it as a bare tuple of its fields."""
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if type(value) is list:
        return list(map(plain, value))
    if type(value) is dict:
        return {key: plain(item) for key, item in value.items()}
    return value


def checked(kind: type[_M], data: object) -> _M:
    """The message of this type that `data` is the plain form of. Raises `MalformedMessageError`."""
    message: _M = _Shape(kind).read(data, kind.__name__)
    return message


def prepare(*kinds: type) -> None:
    """Read these types' annotations now. A guest does so as it is imported, to spare each run the work."""
    for kind in kinds:
        _fields_of(kind)


class _Shape:
    """A type, as an annotation names it. Python 3.9 cannot evaluate `A | B` on the types themselves."""

    def __init__(self, kind: Any, parts: tuple[Any, ...] = ()) -> None:
        self._kind = kind
        self._parts: list[Any] = [_Shape(type(None)) if part is None else part for part in parts]

    def __getitem__(self, parts: Any) -> _Shape:
        return _Shape(self._kind, parts if type(parts) is tuple else (parts,))

    def __or__(self, other: _Shape | None) -> _Shape:
        return _Shape(_EITHER, (self, other))

    def read(self, data: Any, place: str) -> Any:
        kind, parts = self._kind, self._parts
        if kind is object or (type(data) is kind and not parts) or (kind is float and type(data) is int):
            return data
        if kind is _EITHER:
            try:
                return parts[0].read(data, place)
            except MalformedMessageError:
                return parts[1].read(data, place)
        if kind is dict and type(data) is dict:
            return {parts[0].read(key, place): parts[1].read(item, place) for key, item in data.items()}
        if type(data) in (list, tuple):  # JSON does not tell them apart
            if kind is list or (kind is tuple and parts[-1:] == [...]):
                return kind(parts[0].read(item, place) for item in data)
            if kind is tuple and len(data) == len(parts):
                return tuple(part.read(item, place) for part, item in zip(parts, data))
            if hasattr(kind, "_fields") and len(data) == len(kind._fields):
                return kind._make(shape.read(item, at) for (at, shape), item in zip(_fields_of(kind), data))
        raise MalformedMessageError(f"{place} cannot be this {type(data).__name__}")


_EITHER = "|"
_BUILT_IN = {"Any": object} | {
    kind.__name__: kind for kind in (bool, int, float, str, bytes, tuple, list, dict, object)
}
_FIELDS: dict[type, list[tuple[str, _Shape]]] = {}


def _fields_of(kind: Any) -> list[tuple[str, _Shape]]:
    """The full name and the shape of each field of a message."""
    if kind not in _FIELDS:
        known = kind._scope | _BUILT_IN
        shapes = {name: _Shape(value) for name, value in known.items() if isinstance(value, type)}
        _FIELDS[kind] = [
            (f"{kind.__name__}.{field}", eval(annotation, shapes))
            for field, annotation in kind.__annotations__.items()
        ]
    return _FIELDS[kind]
