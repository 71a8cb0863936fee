"""Whether arguments are like the checks' own. With no `valid`, such calls are the ones to prefer."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_USES_OF_A_KEYWORD = 2  # on average, for the strings in one place to be taken for a fixed vocabulary


class Likeness:
    """Compares arguments with the checks' own, by type, sign, order and alphabet.

    Length and wording count too, where they hardly vary among the checks.
    """

    def __init__(self, examples: Iterable[tuple[Any, ...]]) -> None:
        self._seen: dict[Any, list[Any]] = {}
        for arguments in examples:
            for trait, value in _traits_of_call(arguments):
                self._seen.setdefault(trait, []).append(value)
        self._allowed = {trait: set(values) for trait, values in self._seen.items()}

    def holds_for(self, arguments: tuple[Any, ...]) -> bool:
        return all(
            value in self._allowed.get(trait, ()) or self._is_free(trait)
            for trait, value in _traits_of_call(arguments)
        )

    def _is_free(self, trait: Any) -> bool:
        distinct, uses = len(self._allowed.get(trait, ())), len(self._seen.get(trait, ()))
        if trait[-1] == "length":
            return distinct > 1
        return bool(trait[-1] == "word" and distinct * _USES_OF_A_KEYWORD > uses)


def _traits_of_call(arguments: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    for position, value in enumerate(arguments):
        yield from _traits(value, (position,))


def _traits(value: Any, place: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    kind = type(value)
    yield (*place, "type"), kind.__name__
    if kind in (int, float) and value <= 0:
        yield (*place, "sign"), "negative" if value else "zero"
    elif kind in (str, list, tuple, set, dict) and not value:
        yield (*place, "empty"), True
    if kind is str:
        yield (*place, "word"), value
        yield from (((*place, "character"), _class_of(character)) for character in set(value))
    elif kind in (list, tuple, set):
        yield (*place, "length"), len(value)
        if (
            kind is not set
            and all(type(item) in (int, float) for item in value)
            and list(value) != sorted(value)
        ):
            yield (*place, "unsorted"), True
        for item in value:
            yield from _traits(item, (*place, "item"))
    elif kind is dict:
        yield (*place, "length"), len(value)
        for key, item in value.items():
            yield from _traits(key, (*place, "key"))
            yield from _traits(item, (*place, "value"))


def _class_of(character: str) -> str:
    is_plain = character.isascii() and character.isalnum()
    return character if not is_plain else "0" if character.isdigit() else "a" if character.islower() else "A"
