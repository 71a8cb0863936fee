"""Walking the parts of a value, and making a copy with some of them changed."""

from __future__ import annotations

import copy

from ..codec import attributes
from ..sameness import fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from ..sameness import Place

_ATOMS = frozenset([int, float, str, bytes, bool, type(None)])


def members_of(value: Any) -> Iterable[tuple[Any, Any]]:
    """What a value holds, each part with its index, key or attribute."""
    if type(value) in _ATOMS:
        return ()
    if isinstance(value, (list, tuple, set, frozenset)) or type(value).__name__ == "deque":
        return enumerate(value)
    return (value if isinstance(value, dict) else fields_of(value)).items()


def places_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The value and each of its parts, outermost first. A part is opened once, after it has been yielded."""
    found, seen = [(place, value)], set()
    for place, part in found:  # it grows as parts are opened
        yield place, part
        if type(part) not in _ATOMS and id(part) not in seen:
            seen.add(id(part))
            found += (((*place, step), item) for step, item in members_of(part))


def mapped(value: Any, change: Callable[[Any, Place], Any], place: Place) -> Any:
    """The value with `change` applied to each part, innermost first. A part that stays the same is shared."""
    members = list(members_of(value))
    items = [mapped(item, change, (*place, step)) for step, item in members]
    if any(new is not old for new, (_, old) in zip(items, members)):
        value = _holding(value, dict(zip((step for step, _ in members), items)))
    return change(value, place)


def _holding(value: Any, members: dict[Any, Any]) -> Any:
    if isinstance(value, dict):
        value = copy.copy(value)
        for key, item in members.items():
            value[key] = item
    elif fields_of(value):
        value = copy.copy(value)
        attributes.write(value, members, trusted=True)
    else:
        value = like(value, members.values())
    return value


def like(sequence: Any, items: Iterable[Any]) -> Any:
    """A sequence of the same type, with these items."""
    return getattr(type(sequence), "_make", type(sequence))(items)
