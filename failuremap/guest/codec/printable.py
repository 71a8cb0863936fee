"""Any value, however large or odd, as something that can be printed."""

from __future__ import annotations

from itertools import islice
from types import AsyncGeneratorType, CoroutineType

from . import attributes, library_types, loans
from .known_names import is_enumeration, member_name
from .nodes import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_WIDTH = 200
_DEEPEST_IN_JSON = 20
_LONGEST_IN_JSON = 1000
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}"}
_ASYNCHRONOUS: dict[type, str] = {CoroutineType: "<a coroutine>", AsyncGeneratorType: "<an async generator>"}


def shown(value: Any) -> str:
    """Much as `repr`, but it stops early, runs none of the script's code, and holds no address."""
    text = ""
    for piece in _pieces(value, ()):
        text += piece
        if len(text) > _WIDTH:
            return text[:_WIDTH] + "..."
    return text


def _pieces(value: Any, within: tuple[int, ...]) -> Iterator[str]:
    kind = type(value)
    base: Any = kind if kind in _BRACKETS else library_types.nearest(kind)
    if value is None or kind is bool or kind is loans.Opaque:
        yield repr(value)
    elif loans.KEPT_TIE in vars(kind):
        yield f"<{kind.__name__}>"
    elif kind in _ASYNCHRONOUS:
        yield _ASYNCHRONOUS[kind]
    elif id(value) in within or len(within) > _DEEPEST_IN_JSON:
        yield "..."
    elif isinstance(value, BaseException):
        yield f"{kind.__name__}: {text_of(value)[:_WIDTH]}".removesuffix(": ")
    elif is_enumeration(kind):
        name = member_name(value)
        yield f"{kind.__name__}.{name}" if name else f"{kind.__name__}({shown(value._value_)})"
    elif kind is set and not value:
        yield "set()"
    elif base is int and int.bit_length(value) > 4 * _WIDTH:
        yield f"<an integer of {int.bit_length(value):,} bits>"
    elif base in (str, bytes):
        yield repr(base.__getitem__(value, slice(_WIDTH)))
    elif issubclass(base, dict) or base.__name__ == "frozendict":
        pairs = ((_pieces(key, within), ": ", item) for key, item in base.items(value))
        yield from _listed(kind, dict, pairs, (*within, id(value)))
    elif base in (*_BRACKETS, frozenset) or base.__name__ == "deque":
        members = (((), "", item) for item in base.__iter__(value))
        yield from _listed(kind, base, members, (*within, id(value)))
    elif base.__name__ in ("Random", "StringIO", "BytesIO"):
        yield f"<{kind.__name__}>"
    elif base is not object:
        yield base.__repr__(value)
    elif hasattr(kind, "__next__"):
        yield "<an iterator>"
    elif issubclass(kind, loans.Named):
        yield repr(value)
    elif callable(value):
        yield f"<{getattr(value, '__name__', kind.__name__)}>".replace("<<lambda>>", "<a function>")
    else:
        fields = library_types.as_mapping(attributes.read(value)).items()
        yield from _listed(kind, object, (([name], "=", item) for name, item in fields), (*within, id(value)))


def _listed(kind: type, base: type, entries: Iterable[Any], within: tuple[int, ...]) -> Iterator[str]:
    opening, closing = ("", "") if base is object else tuple(_BRACKETS.get(base, "[]"))
    count = 0
    yield opening if kind in _BRACKETS else f"{kind.__name__}({opening}"
    for count, (key, separator, item) in enumerate(islice(entries, _WIDTH), 1):
        yield ", " * (count > 1)
        yield from key
        yield separator
        yield from _pieces(item, within)
    yield "," * (base is tuple and count == 1) + closing + ")" * (kind not in _BRACKETS)


def as_json(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The value, with text in place of each part that JSON cannot hold."""
    if id(value) in within or len(within) > _DEEPEST_IN_JSON:
        return "..."
    if type(value) in (list, tuple):
        return [as_json(item, (*within, id(value))) for item in value]
    if type(value) is dict and all(type(key) is str for key in value):
        return {key: as_json(item, (*within, id(value))) for key, item in value.items()}
    if type(value) in (type(None), bool, float, str):
        return value
    return value if type(value) is int and value.bit_length() < _LONGEST_IN_JSON else shown(value)
