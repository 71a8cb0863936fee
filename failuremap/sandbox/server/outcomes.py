"""Comparing the results of two calls. The audit and the extra tests both use this, so that they agree."""

from __future__ import annotations

from .proxy import attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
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


def checks_of(names: dict[str, Any], observe: str, tests: Iterable[Any], stops: bool) -> list[dict[str, Any]]:
    """Run the extra tests, and return an observation for each that says only whether it passed.

    If `stops`, no test is run after the first failure.
    """
    scope, found = dict(names), []
    exec(observe, scope)
    for call, expected, raises in tests:
        code, wanted = compile(call, "<test>", "eval"), None if raises else eval(expected, scope)
        try:
            passed = alike(wanted, eval(code, scope)) and not raises
        except Exception as error:
            passed = raises and is_named(error, expected)
        found.append({"check": "extra", "actual": passed, "expected": True, "passed": passed})
        if stops and not passed:
            break
    return found
