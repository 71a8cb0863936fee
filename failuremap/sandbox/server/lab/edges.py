"""The calls at the edges, which random changes seldom reach: empty, one item, zero, equal items, defaults."""

from __future__ import annotations

import copy
import re
from itertools import combinations, islice, product

from ..leniency import fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    Call = tuple[tuple[Any, ...], tuple[str, ...]]  # the values, and the keywords of the last of them

_DEEPEST = 2
_MOST_ITEMS = 4
_MOST_PAIRS, _MOST_CONSTANTS = 60, 8


def at_the_edges(values: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    """The arguments with one of them at an edge; then all of them; then two."""
    edges = [list(_edges(value, _DEEPEST)) for value in values]
    for at, own in enumerate(edges):
        yield from (_with(values, at, edge) for edge in own)
    for rank in range(2):
        yield tuple(own[rank] if rank < len(own) else value for value, own in zip(values, edges))
    pairs = (
        _with(_with(values, first, one), second, other)
        for first, second in combinations(range(len(values)), 2)
        for one, other in product(edges[first][:3], edges[second][:3])
    )
    yield from islice(pairs, _MOST_PAIRS)


def at_the_bounds(values: tuple[Any, ...], constants: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """The arguments with one number in them at, just below or just above a constant of the reference."""
    numbers = dict.fromkeys(value for value in constants if type(value) is not str and abs(value) > 2)
    for number, step in product(islice(numbers, _MOST_CONSTANTS), (0, 1, -1)):
        yield from islice(_with_a_number(values, number + step, _DEEPEST), _MOST_ITEMS)


def _with_a_number(value: Any, number: float, depth: int) -> Iterator[Any]:
    kind = type(value)
    if kind is float or kind is type(number):
        yield kind(number)
    elif kind is str and type(number) is int:
        for digits in islice(re.finditer("[0-9]+", value), _MOST_ITEMS):
            yield f"{value[: digits.start()]}{number:0{len(digits[0])}}{value[digits.end() :]}"
    elif kind in (list, tuple) and depth >= 0:
        for at, item in enumerate(value[:_MOST_ITEMS]):
            for other in islice(_with_a_number(item, number, depth - 1), _MOST_ITEMS - 1):
                yield kind(_with(tuple(value), at, other))


def with_defaults(
    values: tuple[Any, ...], keywords: tuple[str, ...], solves: Sequence[Any]
) -> Iterator[Call]:
    """The call with arguments left out, in each way that all of these functions allow."""
    if not any(getattr(solve, name, None) for solve in solves for name in ("__defaults__", "__kwdefaults__")):
        return
    count = len(values) - len(keywords)
    named = dict(zip(keywords, values[count:]))
    choices = [keywords, (), *(keywords[:at] + keywords[at + 1 :] for at in range(len(keywords)))]
    for positional, kept in product(range(count, -1, -1), dict.fromkeys(choices)):
        rest = {name: named[name] for name in kept}
        is_shorter = positional + len(kept) < len(values)
        if is_shorter and all(bound(solve, values[:positional], rest) for solve in solves):
            yield (*values[:positional], *rest.values()), kept


def bound(function: Any, values: Sequence[Any], named: dict[str, Any]) -> Any:
    """The arguments with the function's defaults filled in, or None if it cannot be called with them."""
    import inspect

    try:
        arguments = inspect.signature(function).bind(*values, **named)
    except (TypeError, ValueError):
        return None
    arguments.apply_defaults()
    return arguments


def _edges(value: Any, depth: int) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float):
        yield from map(kind, (0, 1, -1, 2))
    elif kind in (str, bytes):
        yield from (value[:0], value[:1], value[:1] * 2, value[-1:], value[:2], " " if kind is str else b" ")
    elif kind is dict:
        pairs = list(value.items())
        yield from ({}, dict(pairs[:1]), dict.fromkeys(value, pairs[0][1]) if pairs else {})
        for key, item in pairs[:_MOST_ITEMS] if depth else ():
            yield from ({**value, key: edge} for edge in islice(_edges(item, depth - 1), 2))
    elif kind in (set, frozenset):
        yield from (kind(), kind(sorted(value, key=repr)[:1]))
    elif hasattr(kind, "__next__"):
        yield from map(iter, _edges_of_a_list(list(islice(copy.copy(value), _MOST_ITEMS)), depth))
    elif any(type(held) is kind for held in fields_of(value).values()):
        yield None  # the empty tree, or the empty linked list
    elif kind in (list, tuple) or kind.__name__ == "deque":
        yield from map(kind, _edges_of_a_list(list(value), depth))


def _edges_of_a_list(items: list[Any], depth: int) -> Iterator[list[Any]]:
    first = items[:1]
    yield from ([], first, first * 2, items[-1:], items[:2], items[:2][::-1], first * 3, items + first)
    for at, item in enumerate(items[:_MOST_ITEMS] if depth else ()):
        for edge in islice(_edges(item, depth - 1), 3 if at == 0 else 1):
            yield [*items[:at], edge, *items[at + 1 :]]
            if at == 0:
                yield [edge]


def _with(values: tuple[Any, ...], at: int, value: Any) -> tuple[Any, ...]:
    return (*values[:at], value, *values[at + 1 :])
