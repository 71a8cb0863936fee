"""Walking a value: what it holds, and a copy with some of that changed.

Whatever varies, shrinks, measures or compares values walks them with these. To make a value again exactly, as
a literal does, needs the tables of `codec/library_types.py` instead.
"""

from __future__ import annotations

from itertools import islice

from .codec import attributes, library_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    Place = tuple[Any, ...]  # the index, key or attribute for each step down to a part
    Members = Iterable[tuple[Any, Any]]

ATOMS = frozenset([int, float, str, bytes, bool, type(None)])
_WITH_NO_FIELDS = ATOMS | {list, tuple, dict, set}


def members_of(value: Any) -> Members:
    """What a value holds, each part with its index, key or attribute."""
    if type(value) in ATOMS:
        return ()
    if isinstance(value, (list, tuple, set, frozenset)) or type(value).__name__ == "deque":
        return enumerate(value)
    return (value if isinstance(value, dict) else fields_of(value)).items()


def items_of(value: Any) -> Members:
    """As `members_of`, for a walk that opens only plain lists and tuples."""
    return enumerate(value) if type(value) in (list, tuple) else ()


def fields_of(value: Any) -> dict[str, Any]:
    """The attributes of an instance of an ordinary class. Any other value has none."""
    kind = type(value)
    if kind in _WITH_NO_FIELDS:
        return {}
    is_ordinary = (
        library_types.nearest(kind) is object and not callable(value) and not hasattr(kind, "__members__")
    )
    return attributes_of(value) if is_ordinary and kind.__name__ != "module" else {}


def attributes_of(value: Any) -> dict[str, Any]:
    return library_types.as_mapping(attributes.read(value))


def is_an_iterator(value: Any) -> bool:
    return hasattr(type(value), "__next__")


def peeked(iterator: Any, most: int | None = None) -> list[Any]:
    """The items of an iterator, which is not used up. A generator cannot be read so."""
    return list(islice(_copy_of(iterator), most))


def places_in(
    value: Any, place: Place = (), members: Callable[[Any], Members] = members_of
) -> Iterator[tuple[Place, Any]]:
    """The value and each of its parts, outermost first. A part is opened once, after it has been yielded."""
    found, seen = [(place, value)], set()
    for place, part in found:  # it grows as parts are opened
        yield place, part
        if type(part) not in ATOMS and id(part) not in seen:
            seen.add(id(part))
            found += (((*place, step), item) for step, item in members(part))


def contents_of(value: Any) -> Iterator[Any]:
    """The value and all that its built-in containers hold, keys too, depth first."""
    yield value
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from contents_of(member)


def mapped(
    value: Any,
    change: Callable[[Any, Place], Any],
    place: Place = (),
    members: Callable[[Any], Members] = members_of,
) -> Any:
    """The value with `change` applied to each part, innermost first. A part that stays the same is shared."""
    old = dict(members(value))
    new = {step: mapped(item, change, (*place, step), members) for step, item in old.items()}
    if any(new[step] is not item for step, item in old.items()):
        value = _holding(value, new)
    return change(value, place)


def _holding(value: Any, members: dict[Any, Any]) -> Any:
    """A copy of the value, with these in place of all its members."""
    if isinstance(value, dict):
        value = _copy_of(value)
        for key, item in members.items():
            value[key] = item
    elif fields_of(value):
        value = _copy_of(value)
        attributes.write(value, members, trusted=True)
    else:
        value = like(value, members.values())
    return value


def replaced(items: Sequence[Any], at: int, item: Any) -> Any:
    """A copy of a list or a tuple, with another item at this index."""
    return like(items, [*items[:at], item, *items[at + 1 :]])


def like(sequence: Any, items: Iterable[Any]) -> Any:
    """A sequence of the same type, with these items."""
    return getattr(type(sequence), "_make", type(sequence))(items)


def _copy_of(value: Any) -> Any:
    import copy  # here, since every graded run loads this file, and few need that

    return copy.copy(value)
