"""The types that may cross between a script and a repair: how each is taken apart, and made again.

Nothing else is ever built from what a repair sends.
"""

from __future__ import annotations

from itertools import chain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Parts = Callable[[Any], Iterable[Any]]

FACTORIES = {kind.__name__: kind for kind in (bool, dict, float, int, list, set, str, tuple)}


def name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0].lstrip('_')}.{kind.__qualname__}"


def named(name: str) -> Any:
    module, _, attribute = name.partition(".")
    return getattr(__import__(module), attribute)


def _fields(names: str) -> Parts:
    return lambda value: [getattr(value, name) for name in names.split()]


def _called(kind: Any, *parts: Any) -> Any:
    return kind(*parts)


def _with_fold(kind: Any, *parts: Any) -> Any:
    return kind(*parts[:-1], fold=parts[-1])


_BY_TEXT = (
    "decimal.Decimal",
    "uuid.UUID",
    *(f"pathlib.{name}Path" for name in ("Posix", "PurePosix", "PureWindows")),
    *(f"ipaddress.IPv{version}{name}" for version in "46" for name in ("Address", "Network", "Interface")),
)
_TIME = "hour minute second microsecond tzinfo fold"

# Its parts, and how its type and parts make one.
IMMUTABLE: dict[str, tuple[Parts, Callable[..., Any]]] = {
    "builtins.tuple": (iter, lambda kind, *items: items),
    "builtins.frozenset": (iter, lambda kind, *items: kind(items)),
    "builtins.int": (lambda value: [hex(value)], lambda kind, digits: kind(digits, 16)),
    "builtins.bytes": (lambda value: [value.hex()], lambda kind, digits: kind.fromhex(digits)),
    "builtins.complex": (_fields("real imag"), _called),
    "builtins.range": (_fields("start stop step"), _called),
    "builtins.slice": (_fields("start stop step"), _called),
    "fractions.Fraction": (_fields("numerator denominator"), _called),
    "datetime.date": (_fields("year month day"), _called),
    "datetime.time": (_fields(_TIME), _with_fold),
    "datetime.datetime": (_fields(f"year month day {_TIME}"), _with_fold),
    "datetime.timedelta": (_fields("days seconds microseconds"), _called),
    "datetime.timezone": (lambda value: value.__getinitargs__(), _called),
    "zoneinfo.ZoneInfo": (_fields("key"), _called),
    **dict.fromkeys(_BY_TEXT, (lambda value: [str(value)], _called)),
}


def _pairs(mapping: Any) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def _refill_mapping(mapping: Any, items: list[Any]) -> None:
    mapping.clear()
    for position in range(0, len(items), 2):
        mapping[items[position]] = items[position + 1]


def _refill_sequence(sequence: Any, items: list[Any]) -> None:
    while len(sequence):
        sequence.pop()
    sequence.extend(items)


def _refill_set(members: Any, items: list[Any]) -> None:
    members.clear()
    members.update(items)


# Its items, and how to replace them in place.
MUTABLE: dict[str, tuple[Parts, Callable[[Any, list[Any]], None]]] = {
    **dict.fromkeys(
        ["builtins.list", "builtins.bytearray", "collections.deque", "array.array"], (iter, _refill_sequence)
    ),
    **dict.fromkeys(
        ["builtins.dict", "collections.OrderedDict", "collections.Counter", "collections.defaultdict"],
        (_pairs, _refill_mapping),
    ),
    "builtins.set": (iter, _refill_set),
    "types.SimpleNamespace": (
        lambda value: _pairs(vars(value)),
        lambda value, items: _refill_mapping(vars(value), items),
    ),
}

# For those that have a setting: it, and how their type and it make an empty one.
SETTINGS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "collections.deque": (lambda value: value.maxlen, lambda kind, length: kind((), length)),
    "array.array": (lambda value: value.typecode, _called),
    "collections.defaultdict": (
        lambda value: getattr(value.default_factory, "__name__", None),
        lambda kind, name: kind(FACTORIES.get(name)),
    ),
}
