"""Comparing the results of two calls. The audit and the hidden tests both start from this."""

from __future__ import annotations

from .proxy import attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
