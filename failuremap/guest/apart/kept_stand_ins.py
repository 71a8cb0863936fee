"""Stand-ins for a target class and for its objects. Each use of one becomes a question to its tie."""

from __future__ import annotations

import _collections_abc
import sys
from functools import partial

from ..codec.loans import EXITS, KEPT_TIE, SPECIAL_METHODS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

_OF_ANY_OBJECT = ("__setattr__", "__delattr__", "__copy__", "__deepcopy__")
_OF_AN_ENUMERATION = ("__iter__", "__len__", "__getitem__", "__contains__", "__reversed__")
BUILT_IN: dict[str, Any] = {
    kind.__name__: kind for kind in (dict, list, tuple, set, frozenset, str, bytes, int, float)
}
_ABSTRACT = ("Mapping", "MutableMapping", "Sequence", "MutableSequence", "Set", "MutableSet")
_METHODS = "__fmap_methods__"
SHAPE_SIZE = 6


def shape_of(kind: type) -> list[Any]:
    """A class's name; its special methods; its public ones; what `isinstance` finds it to be; its fields."""
    members: dict[str, Any] = {}
    for base in reversed(kind.__mro__[:-1]):
        members.update(vars(base))
    special = [name for name in sorted(SPECIAL_METHODS) if members.get(name) is not None]
    if members.get("__hash__", True) is None:
        special.append("unhashable")
    if hasattr(type(kind), "__members__"):
        special.append("enumeration")
    public = [
        name
        for name, member in sorted(members.items())
        if not name.startswith("_") and hasattr(type(member), "__get__")
        if callable(member) or isinstance(member, (classmethod, staticmethod))
    ]
    known = {**BUILT_IN, **{name: getattr(_collections_abc, name) for name in _ABSTRACT}}
    kinds = [name for name, other in known.items() if issubclass(kind, other)]
    fields = members.get("__dataclass_fields__") and sys.modules["dataclasses"].fields(kind)
    named = [f"{'-' * (not field.init)}{field.name}" for field in fields or ()]
    return [kind.__name__, *map(" ".join, (special, public, kinds, members.get("__match_args__", ()), named))]


def class_stand_in(tie: Any, shape: Sequence[str], parents: Iterable[Any]) -> Any:
    """`parents` are the stand-ins for those of its bases that have one."""
    name, special, public, kinds, in_a_pattern, fields = shape[0], *(text.split() for text in shape[1:])
    members: dict[str, Any] = {
        method: _forwarding(method) for method in SPECIAL_METHODS.intersection(special)
    }
    members.setdefault("__hash__", None if "unhashable" in special else object.__hash__)
    members.update({"__module__": "repair", "__slots__": (), _METHODS: frozenset(public), KEPT_TIE: tie})
    members["__match_args__"] = tuple(in_a_pattern)
    if fields and (module := sys.modules.get("dataclasses")):
        alike = [(field.lstrip("-"), object, module.field(init=field[0] != "-")) for field in fields]
        members["__dataclass_fields__"] = module.make_dataclass(name, alike).__dataclass_fields__
    for built_in in filter(None, map(BUILT_IN.get, kinds)):  # `isinstance` asks for `__class__` too
        members["__class__"] = type(name, (built_in,), {})
    maker = _KeptEnumeration if "enumeration" in special else _KeptClass
    kind = maker(name, tuple(filter(_is_a_class_stand_in, parents)) or (_Kept,), members)
    for abstract in set(kinds).intersection(_ABSTRACT):
        getattr(_collections_abc, abstract).register(kind)
    return kind


def object_stand_in(tie: Any, kind: Any) -> Any:
    if not _is_a_class_stand_in(kind):
        raise TypeError("its class is not one of the repair's")
    value = object.__new__(kind)
    _OWN_TIE.__set__(value, tie)
    return value


def is_a_stand_in(value: Any) -> bool:
    return _is_a_class_stand_in(value) or _is_a_class_stand_in(type(value))


def tie_of(value: Any) -> Any:
    return vars(value)[KEPT_TIE] if _is_a_class_stand_in(value) else _OWN_TIE.__get__(value)


def _is_a_class_stand_in(value: Any) -> bool:
    return issubclass(type(value), _KeptClass)


def _asked(value: Any, method: str, /, *arguments: Any, **keywords: Any) -> Any:
    if method in EXITS:  # only the exception can cross
        arguments = arguments[1:2]
    return tie_of(value).ask(method, () if method == "__deepcopy__" else arguments, keywords)


def _forwarding(method: str) -> Any:
    return lambda self, /, *arguments, **keywords: _asked(self, method, *arguments, **keywords)


def _attribute(value: Any, name: str) -> Any:
    """Python and its library look for many special names, and none of those is the script's question."""
    if name in vars(value if _is_a_class_stand_in(value) else type(value))[_METHODS]:
        return partial(_asked, value, name)
    if (name.startswith("__") and name != "__members__") or tie_of(value).is_cut:
        raise AttributeError(name)
    return _asked(value, "__getattr__", name)


class _Kept:
    __slots__ = ("__fmap_own_tie__", "__weakref__")
    __getattr__ = _attribute
    __dict__ = property(lambda self: _asked(self, "__getattr__", "__dict__"))

    def __class_getitem__(cls, _: object) -> type:
        return cls


class _KeptClass(type):
    __getattr__ = _attribute
    __call__, __setattr__, __delattr__ = map(_forwarding, ("__call__", "__setattr__", "__delattr__"))

    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> None:
        if KEPT_TIE not in members:
            raise TypeError(f"{name} extends a target, so it must be defined at the top level")


class _KeptEnumeration(_KeptClass):
    def __bool__(cls) -> bool:
        return True


_OWN_TIE = vars(_Kept)["__fmap_own_tie__"]
for _owner, _methods in ((_Kept, _OF_ANY_OBJECT), (_KeptEnumeration, _OF_AN_ENUMERATION)):
    for _method in _methods:
        setattr(_owner, _method, _forwarding(_method))
