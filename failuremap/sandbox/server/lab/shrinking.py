"""Making a call that shows a difference as simple as it can be.

Each pass yields only values that are strictly simpler, the boldest first, so shrinking always ends.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_MOST_TRIES = 600


def shrunk(arguments: tuple[Any, ...], still_shows: Callable[[tuple[Any, ...]], bool]) -> tuple[Any, ...]:
    tries = _MOST_TRIES
    while True:
        for simpler in _simpler_calls(arguments):
            tries -= 1
            if tries < 0:
                return arguments
            if still_shows(simpler):
                arguments = simpler
                break
        else:
            return arguments


def _simpler_calls(arguments: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    yield from map(tuple, _with_a_simpler_item(list(arguments)))
    # Numbers that are tied to each other, as the ends of a span are, can only move together.
    least = min((number for number in _integers(arguments) if number > 0), default=0)
    for amount in dict.fromkeys((least, 1)) if least else ():
        yield _lowered(arguments, amount)


def _simpler(value: Any) -> Iterator[Any]:
    kind = type(value)
    if kind is int:
        yield from _nearer_zero(value)
    elif kind is float and value != 0:
        rounder = (
            [0.0, float(int(value)), round(value, 1), float(int(value / 2))] if abs(value) < 1e300 else [0.0]
        )
        yield from (
            other
            for other in dict.fromkeys(rounder)
            if (len(repr(other)), abs(other)) < (len(repr(value)), abs(value))
        )
    elif kind in (str, bytes):
        yield from _shorter(value)
    elif kind in (list, tuple):
        yield from _shorter(value)
        yield from map(kind, _with_a_simpler_item(list(value)))
    elif kind in (set, frozenset):
        yield from map(kind, _shorter(sorted(value, key=repr)))
    elif kind is dict:
        yield from map(dict, _shorter(list(value.items())))
        yield from (dict(zip(value, items)) for items in _with_a_simpler_item(list(value.values())))


def _nearer_zero(number: int) -> Iterator[int]:
    sign, size = (1 if number > 0 else -1), abs(number)
    sizes = dict.fromkeys(
        other for other in (0, 1, 2, size // 10, size // 2, size - 2, size - 1) if 0 <= other < size
    )
    yield from (sign * other for other in sizes)
    if number < 0:
        yield size


def _shorter(items: Any) -> Iterator[Any]:
    """Yield the items with a stretch removed: all of them, then each half, and so on down to each item."""
    width = len(items)
    while width:
        yield from (items[:start] + items[start + width :] for start in range(0, len(items), width))
        width //= 2


def _with_a_simpler_item(items: list[Any]) -> Iterator[list[Any]]:
    for position, item in enumerate(items):
        yield from ([*items[:position], simpler, *items[position + 1 :]] for simpler in _simpler(item))


def _integers(value: Any) -> Iterator[int]:
    if type(value) is int:
        yield value
    elif type(value) in (list, tuple):
        for item in value:
            yield from _integers(item)


def _lowered(value: Any, amount: int) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_lowered(item, amount) for item in value)
    return value - amount if type(value) is int and value > 0 else value
