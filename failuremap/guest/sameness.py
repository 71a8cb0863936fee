"""Whether two values are the same: exactly, or as far as a record's checks care."""

from __future__ import annotations

from itertools import islice

from .codec import attributes
from .hidden_test_types import GIVES, NOTHING, VALUE
from .value_parts import fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from .hidden_test_types import Leniency
    from .value_parts import Place

_SETS = (set, frozenset)
_ORDERLESS = ("set", "frozenset", "dict_keys", "dict_items")


def alike(expected: Any, got: Any) -> bool:
    """Whether two values are the same, by `==` as in checks.

    A value that does not even equal a copy of itself, such as NaN or a plain object, is compared by its
    parts.
    """
    try:
        return bool(expected == got) or (type(expected) is type(got) and _parts_alike(expected, got))
    except Exception:
        return False


def _parts_alike(expected: Any, got: Any) -> bool:
    kind: Any = type(expected)
    if kind is float:
        return bool(expected != expected and got != got)
    if kind in (list, tuple):
        return len(expected) == len(got) and all(map(alike, expected, got))
    if kind is dict:
        return expected.keys() == got.keys() and all(alike(item, got[key]) for key, item in expected.items())
    is_plain = kind.__eq__ is object.__eq__ and kind is not object and not hasattr(kind, "__members__")
    return is_plain and alike(attributes.read(expected), attributes.read(got))


def is_named(error: BaseException, name: str) -> bool:
    """Whether an `except` for the class of this name would catch it."""
    return any(kind.__name__ == name for kind in type(error).__mro__)


def allows(leniency: Leniency, expected: Any, got: Any, place: Place) -> bool:
    """Whether `got` will do for `expected`, at this place of an outcome."""
    if leniency.compares != VALUE and place == (GIVES,):
        return leniency.compares == NOTHING or bool(expected) == bool(got)
    if alike(expected, got):
        return True
    if isinstance(expected, float):
        return isinstance(got, (int, float)) and _is_near(leniency, expected, got)
    if isinstance(expected, (list, tuple, *_SETS)):
        return _allows_items(leniency, expected, got, place)
    if type(expected) is type(got) and fields_of(expected):
        expected, got = fields_of(expected), fields_of(got)
    return (
        isinstance(expected, dict)
        and isinstance(got, dict)
        and expected.keys() == got.keys()
        and all(allows(leniency, item, got[key], (*place, key)) for key, item in expected.items())
    )


def _is_near(leniency: Leniency, expected: float, got: float) -> bool:
    room = max(leniency.absolute, leniency.relative * abs(expected))
    return expected - room <= got <= expected + room  # never true of an infinity, whose room is NaN


def _allows_items(leniency: Leniency, expected: Any, got: Any, place: Place) -> bool:
    in_any_order = isinstance(expected, _SETS) or is_among(place, leniency.any_order)
    if is_among(place, leniency.any_sequence):
        is_a_collection = hasattr(type(got), "__iter__") and not isinstance(got, (str, bytes, dict))
        fits = is_a_collection and (in_any_order or type(got).__name__ not in _ORDERLESS)
    else:
        fits = any(isinstance(expected, kind) and isinstance(got, kind) for kind in (list, tuple, _SETS))
    items = list(islice(got, len(expected) + 1)) if fits else None
    if items is None or len(items) != len(expected):
        return False
    if not in_any_order:
        return all(allows(leniency, item, items[at], (*place, at)) for at, item in enumerate(expected))
    for at, item in enumerate(expected):
        partners = (index for index, other in enumerate(items) if allows(leniency, item, other, (*place, at)))
        if (partner := next(partners, None)) is None:
            return False
        del items[partner]
    return True


def is_among(place: Place, patterns: Iterable[Sequence[Any]]) -> bool:
    return any(
        len(pattern) == len(place) and all(step in (None, own) for step, own in zip(pattern, place))
        for pattern in patterns
    )
