"""New arguments from old: small random changes that keep a value's type, and the edges that those miss."""

from __future__ import annotations

import copy
import re
import string
import sys
from itertools import combinations, islice, product

from ..codec import attributes, library_types
from ..value_parts import contents_of, fields_of, is_an_iterator, peeked, places_in, replaced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from random import Random
    from typing import Any

    Call = tuple[tuple[Any, ...], tuple[str, ...]]  # the values, and the keywords of the last of them

_SOME_OF_EVERYTHING = string.ascii_letters + string.digits * 2 + " " * 12 + string.punctuation + "\n\t\xe9"
_ALIKE = (" \t\n", string.digits, "aeiouy\xe9", "AEIOUY\xc9", "()[]{}<>", ".,;:!?-_")
_SMALL = 12
# A right repair may be far slower than the reference, so numbers stay near the size of those that it has met.
_LEAST_CEILING, _HEADROOM = 100, 4
_LONGEST_STRETCH = 130
_OF_ANY_TYPE: tuple[Any, ...] = (None, True, False, 0, 1, 1.0, 2.5, "", "1", [], (), {})
_MOST_REMEMBERED = 200
_SECONDS = (1, 60, 1800, 3600, 86_400, 31 * 86_400)

_DEEPEST = 2
_MOST_ITEMS = 4
_MOST_PAIRS, _MOST_CONSTANTS = 60, 8


class Varier:
    """Varies arguments, using the values in the checks and the reference's own constants."""

    def __init__(self, random: Random, examples: Iterable[Any], constants: Iterable[Any]) -> None:
        self._random = random
        self._known: dict[type, list[Any]] = {}
        self._constants: dict[type, list[Any]] = {}
        self._held: dict[tuple[type, str], list[Any]] = {}  # by each attribute of each class
        self._arguments: tuple[Any, ...] = ()
        for value in constants:
            self._constants.setdefault(type(value), []).append(value)
        for value in (part for example in examples for member in example for _, part in places_in(member)):
            self._known.setdefault(type(value), []).append(value)
            for name, held in fields_of(value).items():
                self._held.setdefault((type(value), name), []).append(held)
        sizes = [*self._known.get(int, ()), *self._constants.get(int, ())]
        self._ceiling = max([_LEAST_CEILING, *(_HEADROOM * abs(size) for size in sizes)])
        texts = [*self._known.get(str, ())[:_MOST_REMEMBERED], *self._constants.get(str, ())]
        self._alphabet = "".join(text[:_MOST_REMEMBERED] for text in texts) or _SOME_OF_EVERYTHING

    def varied(self, arguments: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments with one to five random changes.

        A change may take an argument from the `other` call.
        """
        values, random = list(arguments), self._random
        self._arguments = arguments
        for _ in range(self._pick((1, 1, 1, 2, 2, 3, 5)) if values else 0):
            at = self._between(0, len(values) - 1)
            takes = len(other) == len(values) > 1 and random.random() < 0.1
            values[at] = other[at] if takes else self._value(values[at])
        return tuple(values)

    def _value(self, value: Any) -> Any:
        kind, chance = type(value), self._random.random()
        if chance < 0.08:  # equal values are where the edges are
            return self._pick(
                [item for item in islice(contents_of(self._arguments), 1, 60) if type(item) is kind]
                or [value]
            )
        if chance < 0.14:
            return self._pick(self._known.get(kind, [value]))
        if kind is bool:
            return not value
        change = _CHANGES.get(kind, Varier._other)
        return change(self, value)

    def _pick(self, choices: Any) -> Any:
        return choices[int(self._random.random() * len(choices))]

    def _between(self, least: int, most: int) -> int:
        """A random integer from `least` to `most`.

        It is slightly biased, but several times as quick as `randint`.
        """
        return least + ((most - least + 1) * self._random.getrandbits(32) >> 32)

    def _integer(self, number: int) -> int:
        other = self._any_integer(number)
        return other if abs(other) <= self._ceiling else self._between(0, self._ceiling)

    def _any_integer(self, number: int) -> int:
        way, between, size = self._random.random(), self._between, max(abs(number), _SMALL)
        if way < 0.35:
            return int(
                self._pick(
                    (number + 1, number - 1, number + between(-5, 5), -number, number * 2, number // 2)
                )
            )
        if way < 0.65:
            return int(self._pick((0, 1, -1, 2, between(0, _SMALL), between(-_SMALL, _SMALL))))
        if way < 0.8:
            constant: int = self._pick(self._constants.get(int, [0]))
            return constant + int(self._pick((-1, 0, 1, number)))
        power = int(self._pick((2, 3, 5, 10, 10)) ** between(1, min(size.bit_length() // 2 + 1, 64)))
        return int(self._pick((power, power - 1, between(0, power), between(0, 2 * size))))

    def _real(self, number: float) -> float:
        if not abs(number) < 1e300:
            return float(self._pick([0.0, -number]))
        whole = float(self._any_integer(int(number)))
        constant = self._pick(self._constants.get(float, [0.0]))
        plain = [whole, whole + 0.5, whole - 0.5, round(number), -number, number * 2, number / 2, 0.0]
        nearby = round(number + self._random.uniform(-1, 1), 2)
        near_the_constant = round(constant + self._pick((-0.1, 0.1)), 3)
        return float(self._pick([*plain, nearby, constant, near_the_constant]))

    def _text(self, text: str) -> str:
        chance = self._random.random()
        if chance < 0.15 and " " in text:
            return " ".join(self._sequence(text.split(" "), self._text, self._word))
        if chance < 0.2:
            return self._word()
        if chance < 0.3:
            at = self._between(0, len(text))
            return text[:at] + self._word() + text[at:]
        if chance < 0.35:
            return str(self._pick([text.upper(), text.lower(), text.title(), f" {text}", f"{text} "]))
        return "".join(
            self._sequence(list(text), self._character, lambda: self._character(self._pick(text or "a")))
        )

    def _word(self) -> str:
        text = self._pick(self._pick([self._known, self._constants]).get(str, [""]))
        return str(self._pick([text, self._pick(text.split(" "))]))

    def _character(self, like: str) -> str:
        neighbour = chr(min(max(ord(like) + self._pick((-1, 1)), 32), 126))
        others = (self._pick(self._alphabet), self._pick(self._alphabet), self._pick(_SOME_OF_EVERYTHING))
        kin = self._pick(next((group for group in _ALIKE if like in group), like))
        return str(self._pick([kin, kin, like.swapcase()[:1], neighbour, *others]))

    def _bytes(self, data: bytes) -> bytes:
        return bytes(
            byte % 256
            for byte in self._sequence(list(data), self._integer, lambda: self._random.randrange(256))
        )

    def _list(self, items: Any) -> Any:
        def new() -> Any:
            if len(set(map(type, items))) > 1 and self._random.random() < 0.5:  # it seems to take anything
                return self._pick(_OF_ANY_TYPE)
            others = [known for known in self._known.get(type(items), ())[:_MOST_REMEMBERED] if known]
            like = self._pick([*(items or self._pick(others or [[0]]))])
            return like if self._random.random() < 0.3 else self._value(like)

        return type(items)(self._sequence(list(items), self._value, new))

    def _sequence(self, items: list[Any], change: Any, new: Any) -> list[Any]:
        random = self._random
        if not items:
            return [new() for _ in range(self._between(1, 3))]
        if random.random() < 0.02:
            return random.choices(items, k=self._between(len(items), max(len(items), _LONGEST_STRETCH)))
        at, to = self._between(0, len(items) - 1), self._between(0, len(items))
        start, end = sorted((at, to))
        edits = [
            *[lambda: replaced(items, at, change(items[at]))] * 6,
            *[lambda: [*items[:to], new(), *items[to:]]] * 3,
            *[lambda: items[:at] + items[at + 1 :]] * 2,
            lambda: [*items, new()],
            lambda: [new(), *items],
            lambda: items[:end] + items[start:],  # a stretch twice
            lambda: items[: at + 1] + items[at:],
            lambda: items[start:end],
            lambda: items[:at],
            lambda: items[at:] + items[:at],
            lambda: items[::-1],
            lambda: items + items[::-1][self._between(0, 1) :],
            lambda: random.sample(items, len(items)),
            lambda: sorted(items, key=lambda item: item if type(item) in (int, float) else 0),
            lambda: [items[at]] * self._between(1, len(items)),
            lambda: [change(item) for item in items[:_MOST_REMEMBERED]],
        ]
        return self._pick(edits)()  # type: ignore[no-any-return]

    def _mapping(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        def change(pair: Any) -> Any:
            key, item = pair
            return (self._value(key), item) if self._random.random() < 0.2 else (key, self._value(item))

        def new() -> Any:
            key, item = self._pick(
                [*(mapping or self._pick(self._known.get(dict, [{}]))).items()] or [(0, 0)]
            )
            return self._value(key), item

        pairs = list(mapping.items())
        if pairs and self._random.random() < 0.6:  # most are records, whose keys must stay
            key = self._pick(pairs)[0]
            return {**mapping, key: self._value(mapping[key])}
        return dict(self._sequence(pairs, change, new))

    def _other(self, value: Any) -> Any:
        base = library_types.nearest(type(value))
        name = library_types.name_of(base)
        if name in ("datetime.datetime", "datetime.date", "datetime.timedelta"):
            return value + sys.modules["datetime"].timedelta(
                seconds=self._pick(_SECONDS) * self._pick((-2, -1, 1, 2))
            )
        if name in ("decimal.Decimal", "fractions.Fraction"):
            return self._pick([value + 1, value - 1, -value, value / 2, value * 0, value + base("0.005")])
        if base is tuple and hasattr(value, "_replace") and value:
            field = self._pick(value._fields)
            return value._replace(**{field: self._value(getattr(value, field))})
        if name in ("collections.deque", "collections.OrderedDict", "collections.Counter"):
            return base(self._mapping(dict(value)) if isinstance(value, dict) else self._list(list(value)))
        if is_an_iterator(value):
            return iter(self._list(peeked(value, _MOST_REMEMBERED)))
        if fields := fields_of(value):
            value, field = copy.copy(value), self._pick(list(fields))
            held, others = fields[field], self._held.get((type(value), field), [fields[field]])
            is_swapped = held is None or self._random.random() < 0.3  # so a tree gains and loses branches
            attributes.write(
                value, {**fields, field: self._pick(others) if is_swapped else self._value(held)}
            )
            return value
        return self._pick(self._known.get(type(value), [value]))


_CHANGES: dict[type, Any] = {
    int: Varier._integer,
    float: Varier._real,
    str: Varier._text,
    bytes: Varier._bytes,
    dict: Varier._mapping,
    **dict.fromkeys([list, tuple, set, frozenset], Varier._list),
}


def at_the_edges(values: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    """The arguments with one of them at an edge; then all of them; then two.

    An edge is such as empty, one item, zero, or equal items.
    """
    edges = [list(_edges(value, _DEEPEST)) for value in values]
    for at, own in enumerate(edges):
        yield from (replaced(values, at, edge) for edge in own)
    for rank in range(2):
        yield tuple(own[rank] if rank < len(own) else value for value, own in zip(values, edges))
    pairs = (
        replaced(replaced(values, first, one), second, other)
        for first, second in combinations(range(len(values)), 2)
        for one, other in product(edges[first][:3], edges[second][:3])
    )
    yield from islice(pairs, _MOST_PAIRS)


def at_the_bounds(values: tuple[Any, ...], constants: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """The arguments with one number in them at, just below or just above a constant of the reference."""
    numbers = dict.fromkeys(value for value in constants if type(value) is not str and abs(value) > 2)
    for number, step in product(islice(numbers, _MOST_CONSTANTS), (0, 1, -1)):
        yield from islice(_with_a_number(values, number + step, _DEEPEST), _MOST_ITEMS)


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
                yield replaced(value, at, other)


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
    elif is_an_iterator(value):
        yield from map(iter, _edges_of_a_list(peeked(value, _MOST_ITEMS), depth))
    elif any(type(held) is kind for held in fields_of(value).values()):
        yield None  # the empty tree, or the empty linked list
    elif kind in (list, tuple) or kind.__name__ == "deque":
        yield from map(kind, _edges_of_a_list(list(value), depth))


def _edges_of_a_list(items: list[Any], depth: int) -> Iterator[list[Any]]:
    first = items[:1]
    yield from ([], first, first * 2, items[-1:], items[:2], items[:2][::-1], first * 3, items + first)
    for at, item in enumerate(items[:_MOST_ITEMS] if depth else ()):
        for edge in islice(_edges(item, depth - 1), 3 if at == 0 else 1):
            yield replaced(items, at, edge)
            if at == 0:
                yield [edge]
