"""The library's types that cross between a script and a repair: how each is taken apart, and made again.

Each function is given the type from the table, and uses its methods, never those of a subclass.
"""

from __future__ import annotations

import builtins
from itertools import chain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    TakeApart = Callable[[Any, Any], Iterable[Any]]


def name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0].lstrip('_')}.{kind.__qualname__}"


def named(name: str) -> Any:
    """The type with this name, which must be in one of the tables below."""
    if name not in _TYPES:
        module, _, attribute = name.partition(".")
        _TYPES[name] = getattr(__import__(module), attribute)
    return _TYPES[name]


def _fields(names: str) -> TakeApart:
    return lambda _, value: [getattr(value, name) for name in names.split()]


def _nothing(kind: Any, value: Any) -> Iterable[Any]:
    return ()


def _members(kind: Any, value: Any) -> Any:
    return kind.__iter__(value)


def _viewed(_: Any, view: Any) -> Any:
    return iter(view)


def _pairs(kind: Any, mapping: Any) -> Iterable[Any]:
    return chain.from_iterable(kind.items(mapping))


def as_mapping(items: Any) -> dict[Any, Any]:
    """A dict from a flat list: key, value, key, value."""
    return dict(zip(items[::2], items[1::2]))


def _called(kind: Any, *parts: Any) -> Any:
    return kind(*parts)


def _with_fold(kind: Any, *parts: Any) -> Any:
    return kind(*parts[:-1], fold=parts[-1])


def _match(_: Any, pattern: Any, text: Any, start: int, end: int, spans: Any) -> Any:
    """A match cannot be made, only found again."""
    first, last = spans[0]
    tries = ((pattern.search, start, end), (pattern.match, first, end), (pattern.fullmatch, first, last))
    found = [find(text, *bounds) for find, *bounds in tries] + list(pattern.finditer(text, start, end))
    return next(match for match in found if match and match.regs == spans)


def _time_parts(_: Any, value: Any) -> Iterable[Any]:
    return [*value, value.tm_zone, value.tm_gmtoff]


# Samples of types that mostly cannot be imported by name. `named` adds other types to `_TYPES` as needed.
_SAMPLES: list[object] = [
    [],
    (),
    {0: 0}.keys(),
    {0: 0}.values(),
    {0: 0}.items(),
    vars(int),
    ...,
    NotImplemented,
]
_TYPES = {name_of(type(value)): type(value) for value in _SAMPLES}
_BY_TEXT = (
    "decimal.Decimal",
    "uuid.UUID",
    *(f"pathlib.{name}Path" for name in ("Posix", "PurePosix", "PureWindows")),
    *(f"ipaddress.IPv{version}{name}" for version in "46" for name in ("Address", "Network", "Interface")),
)
_TIME = "hour minute second microsecond tzinfo fold"

# For each type: how to take a value apart, and how to make one from the type and those parts.
IMMUTABLE: dict[str, tuple[TakeApart, Callable[..., Any]]] = {
    "builtins.tuple": (_members, lambda kind, *items: items),
    "builtins.frozenset": (_members, lambda kind, *items: kind(items)),
    "builtins.int": (lambda _, value: [hex(value)], lambda kind, digits: kind(digits, 16)),
    "builtins.float": (lambda kind, value: [kind.__float__(value)], _called),
    "builtins.str": (lambda kind, value: [kind.__str__(value)], _called),
    "builtins.bytes": (lambda kind, value: [kind.hex(value)], lambda kind, digits: kind.fromhex(digits)),
    "builtins.complex": (_fields("real imag"), _called),
    "builtins.range": (_fields("start stop step"), _called),
    "builtins.slice": (_fields("start stop step"), _called),
    "builtins.ellipsis": (_nothing, _called),
    "builtins.NotImplementedType": (_nothing, _called),
    "builtins.dict_keys": (_viewed, lambda _, *keys: dict.fromkeys(keys).keys()),
    "builtins.dict_values": (_viewed, lambda _, *values: dict(enumerate(values)).values()),
    "builtins.dict_items": (_viewed, lambda _, *items: dict(items).items()),
    "builtins.mappingproxy": (_pairs, lambda kind, *items: kind(as_mapping(items))),
    "collections.ChainMap": (lambda _, value: value.maps, _called),
    "fractions.Fraction": (_fields("numerator denominator"), _called),
    "datetime.date": (_fields("year month day"), _called),
    "datetime.time": (_fields(_TIME), _with_fold),
    "datetime.datetime": (_fields(f"year month day {_TIME}"), _with_fold),
    "datetime.timedelta": (_fields("days seconds microseconds"), _called),
    "datetime.timezone": (lambda _, value: value.__getinitargs__(), _called),
    "zoneinfo.ZoneInfo": (_fields("key"), _called),
    "re.Pattern": (_fields("pattern flags"), lambda _, *parts: __import__("re").compile(*parts)),
    "re.Match": (_fields("re string pos endpos regs"), _match),
    "time.struct_time": (_time_parts, lambda kind, *parts: kind(parts)),
    "types.GenericAlias": (_fields("__origin__ __args__"), _called),
    **dict.fromkeys(_BY_TEXT, (lambda kind, value: [kind.__str__(value)], _called)),
}
if hasattr(builtins, "frozendict"):  # from Python 3.15
    IMMUTABLE["builtins.frozendict"] = (_pairs, lambda kind, *items: kind(as_mapping(items)))

# Classes of the library that cross as the script's own do: by name, with their attributes.
BY_ATTRIBUTES = frozenset(
    [
        *(f"collections:User{name}" for name in ("Dict", "List", "String")),
        *(f"urllib.parse:{name}Result{of}" for name in ("Parse", "Split", "Defrag") for of in ("", "Bytes")),
        "argparse:Namespace",
        "statistics:NormalDist",
        "string:Template",
    ]
)


# A script may be walking a container that the repair changes, so each is refilled with the least change.
def _refill_mapping(kind: Any, mapping: Any, items: list[Any]) -> None:
    wanted = as_mapping(items)
    for key in [key for key in kind.keys(mapping) if key not in wanted]:
        kind.__delitem__(mapping, key)
    if list(kind.keys(mapping)) != list(wanted)[: kind.__len__(mapping)]:
        kind.clear(mapping)
    for key, value in wanted.items():
        kind.__setitem__(mapping, key, value)


def _refill_list(kind: Any, sequence: Any, items: list[Any]) -> None:
    kind.__setitem__(sequence, slice(None), items)


def _refill_sequence(kind: Any, sequence: Any, items: list[Any]) -> None:
    while kind.__len__(sequence) > len(items):
        kind.pop(sequence)
    kept = kind.__len__(sequence)
    for position in range(kept):
        kind.__setitem__(sequence, position, items[position])
    kind.extend(sequence, items[kept:])


def _refill_set(kind: Any, members: Any, items: list[Any]) -> None:
    for member in kind.difference(members, items):
        kind.discard(members, member)
    kind.update(members, items)


def _random_state(kind: Any, source: Any) -> Iterable[Any]:
    version, words, spare = kind.getstate(source)
    return [version, spare, *words]


def _reseed(kind: Any, source: Any, items: list[Any]) -> None:
    kind.setstate(source, (items[0], tuple(items[2:]), items[1]))


def _file_state(kind: Any, file: Any) -> Iterable[Any]:
    return () if file.closed else (kind.getvalue(file), kind.tell(file))


def _refill_file(kind: Any, file: Any, items: list[Any]) -> None:
    if not items:
        kind.close(file)
        return
    kind.seek(file, 0)
    kind.truncate(file)
    kind.write(file, items[0])
    kind.seek(file, items[1])


# For each type: the arguments that make an empty one, how to list its items, and how to refill it in place.
MUTABLE: dict[str, tuple[TakeApart, TakeApart, Callable[[Any, Any, list[Any]], None]]] = {
    "builtins.list": (_nothing, _members, _refill_list),
    "builtins.bytearray": (_nothing, _members, _refill_list),
    "builtins.set": (_nothing, _members, _refill_set),
    "builtins.dict": (_nothing, _pairs, _refill_mapping),
    "builtins.object": (_nothing, _nothing, lambda *_: None),
    "array.array": (_fields("typecode"), _members, _refill_sequence),
    "collections.deque": (lambda _, value: [(), value.maxlen], _members, _refill_sequence),
    "collections.OrderedDict": (_nothing, _pairs, _refill_mapping),
    "collections.Counter": (_nothing, _pairs, _refill_mapping),
    "collections.defaultdict": (_fields("default_factory"), _pairs, _refill_mapping),
    "types.SimpleNamespace": (
        _nothing,
        lambda _, value: _pairs(dict, vars(value)),
        lambda _, value, items: _refill_mapping(dict, vars(value), items),
    ),
    "random.Random": (lambda *_: [0], _random_state, _reseed),
    "io.StringIO": (_nothing, _file_state, _refill_file),
    "io.BytesIO": (_nothing, _file_state, _refill_file),
}


def nearest(kind: type) -> type:
    """The class's nearest ancestor that is in a table. There always is one, since `object` is."""
    return next(base for base in kind.__mro__ if name_of(base) in MUTABLE or name_of(base) in IMMUTABLE)


def made(name: str, kind: Any, parts: list[Any]) -> Any:
    """A value of the table's type, or of its subclass `kind`, none of whose own code runs."""
    base = named(name)
    if name in IMMUTABLE:
        value = IMMUTABLE[name][1](base, *parts)
        return value if kind is None else base.__new__(kind, value)
    if kind is None:
        return base(*parts)
    value = base.__new__(kind, *parts)
    base.__init__(value, *parts)
    return value
