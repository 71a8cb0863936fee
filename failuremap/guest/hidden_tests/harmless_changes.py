"""Harmless changes to what the reference does. Each stands between a script and its `solve`."""

from __future__ import annotations

import copy
import sys
from contextlib import contextmanager, suppress
from itertools import chain, islice

from ..codec import attributes
from ..hidden_calls import as_it_is_now
from ..sameness import alike
from ..value_parts import fields_of, is_an_iterator, like, mapped, places_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_LONGEST_ITERATOR = 1_000


class Wrapper:
    """Passes a call on. A subclass changes it at one of the hooks, and sets `has_altered` if that mattered.

    The hooks see through coroutines and iterators: `after` is reached when the last item has been read.
    """

    has_altered = False

    def __call__(self, solve: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(arguments)), **keywords}
        self.before(given)
        with self._errors(given):
            result = solve(*map(given.get, range(len(arguments))), **{key: given[key] for key in keywords})
        if hasattr(type(result), "__await__"):
            return self._awaited(result, given)
        if hasattr(type(result), "__anext__"):
            return self._relayed_async(result, given)
        return self._settled(result, given)

    def before(self, given: dict[Any, Any]) -> None:
        pass

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        return result

    def items(self, iterator: Any) -> Any:
        return iterator

    def returned(self, value: Any) -> Any:
        return value

    def raised(self, error: Exception, given: dict[Any, Any]) -> Exception:
        return error

    def _settled(self, result: Any, given: dict[Any, Any]) -> Any:
        is_lazy = is_an_iterator(result)
        return self.items(self._relayed(result, given)) if is_lazy else self.after(result, given)

    async def _awaited(self, awaitable: Any, given: dict[Any, Any]) -> Any:
        with self._errors(given):
            result = await awaitable
        return self._settled(result, given)

    def _relayed(self, iterator: Any, given: dict[Any, Any]) -> Any:
        with self._errors(given):
            value = yield from iterator
        self.after(_NOTHING, given)
        return self.returned(value)

    async def _relayed_async(self, iterator: Any, given: dict[Any, Any]) -> Any:
        items = []
        with self._errors(given):
            async for item in iterator:
                items.append(item)
                if len(items) == _LONGEST_ITERATOR:
                    break
        for item in self._settled(iter(items), given):
            yield item

    @contextmanager
    def _errors(self, given: dict[Any, Any]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self.raised(error, given) from None


_NOTHING = object()  # for `after`, in place of the result of a call that gave an iterator


class Witness(Wrapper):
    """Changes nothing, and notes what kinds of thing the checks' calls take, give and raise."""

    def __init__(self, most: int) -> None:
        self.results: list[Any] = []
        self.errors: dict[str, type[Exception]] = {}
        self.fields: dict[str, None] = {}  # of the exceptions
        self.changeable: dict[int | str, None] = {}
        self.was_lazy = self.returns = False
        self._most = most

    def before(self, given: dict[Any, Any]) -> None:
        for key, value in given.items():
            if key not in self.changeable and next(_changeable_in(value), None) is not None:
                self.changeable[key] = None

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        if result is not _NOTHING and len(self.results) < self._most:
            self.results.append(result)
        return result

    def items(self, iterator: Any) -> Any:
        self.was_lazy = True
        items: list[Any] = []
        self.after(items, {})
        while True:
            try:
                items.append(next(iterator))
            except StopIteration as end:
                return end.value
            yield items[-1]

    def returned(self, value: Any) -> Any:
        self.returns = self.returns or value is not None
        return value

    def raised(self, error: Exception, given: dict[Any, Any]) -> Exception:
        self.fields.update(dict.fromkeys(vars(error)))
        self.errors.setdefault(type(error).__name__, type(error))
        return error


class ChangedResult(Wrapper):
    """An iterator's items are changed as one list, and handed out as they were when they were yielded."""

    def __init__(self, change: Callable[[Any], Any]) -> None:
        self._change = change

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        changed = result if result is _NOTHING else self._change(result)
        self.has_altered |= changed is not result and not (
            type(changed) is type(result) and alike(result, changed)
        )
        return changed

    def items(self, iterator: Any) -> Any:
        items: list[Any] = []
        try:
            while len(items) < _LONGEST_ITERATOR:
                items.append(as_it_is_now(next(iterator)))
        except StopIteration as end:
            yield from self.after(items, {})
            return end.value
        except Exception:
            yield from items
            raise
        yield from chain(items, iterator)


class CorruptResult(ChangedResult):
    """Each result has its first or its last number or text changed.

    `calls` has, for each call, how many checks had been made before it, and whether its result was changed.
    """

    def __init__(self, end: int) -> None:
        super().__init__(self._corrupt)
        self.calls: list[tuple[int, bool]] = []
        self._end = end

    def before(self, given: dict[Any, Any]) -> None:
        self.calls.append((len(getattr(sys.modules["__main__"], "observations", ())), False))

    def _corrupt(self, result: Any) -> Any:
        places = [place for place, part in places_in(result) if type(part) in (int, float, str)]
        if not places:
            return result
        self.calls[-1] = self.calls[-1][0], True

        def corrupt(part: Any, place: Any) -> Any:
            if place != places[self._end]:
                return part
            return part[:-1] + "\a" if type(part) is str else part + abs(part) + 1_000  # never right by luck

        return mapped(result, corrupt)


def reordered(items: Any) -> Any:
    if isinstance(items, (set, frozenset)):
        return items
    return like(items, [*items[1:], *items[:1]] if alike(items, items[::-1]) else items[::-1])


def of_another_kind(items: Any) -> Any:
    return tuple(items) if isinstance(items, list) else list(items)


def as_true(result: Any) -> Any:
    """Another value that is just as true."""
    return ("yes" if result else None) if type(result) is bool else bool(result) and "yes"


class Chatty(Wrapper):
    def before(self, given: dict[Any, Any]) -> None:
        print("a line more")
        self.has_altered = True


class OtherReturn(Wrapper):
    def returned(self, value: Any) -> Any:
        self.has_altered = self.has_altered or value is not None
        return None


class OtherError(Wrapper):
    def __init__(self, kind: type[Exception], other: type[Exception]) -> None:
        self._name, self._other = kind.__name__, other  # each run of the script makes its classes anew

    def raised(self, error: Exception, given: dict[Any, Any]) -> Exception:
        if type(error).__name__ != self._name:
            return error
        self.has_altered = True
        other = next(
            (base for base in type(error).__mro__ if base.__name__ == self._other.__name__), self._other
        )
        return other(str(error))  # type: ignore[no-any-return]


class ClearedField(Wrapper):
    """An attribute of each exception is set to None."""

    def __init__(self, name: str) -> None:
        self._name = name

    def raised(self, error: Exception, given: dict[Any, Any]) -> Exception:
        if vars(error).get(self._name) is not None:
            vars(error)[self._name], self.has_altered = None, True
        return error


class CopiedArgument(Wrapper):
    """The reference works on a copy, so the script's own object stays as it was."""

    def __init__(self, key: int | str) -> None:
        self._key = key

    def before(self, given: dict[Any, Any]) -> None:
        if self._key in given:
            given[None], given[self._key] = given[self._key], copy.deepcopy(given[self._key])

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        self.has_altered |= None in given and not alike(given[None], given[self._key])
        return result


class SpoiltArgument(Wrapper):
    """The argument is emptied after the call.

    It is filled again if it is passed again, since a script that only reuses a fixture has not looked at it.
    """

    def __init__(self, key: int | str) -> None:
        self._key = key
        self._contents: dict[int, tuple[Any, Any]] = {}

    def before(self, given: dict[Any, Any]) -> None:
        for _, part in places_in(given) if self._contents else ():
            if id(part) in self._contents:
                _fill(*self._contents.pop(id(part)))

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        parts = {id(part): part for part in _changeable_in(given.get(self._key))}
        if any(id(part) in parts for part in _changeable_in(result)):
            result = copy.deepcopy(result)
        for part in parts.values():
            contents = fields_of(part) or copy.copy(part)
            self._contents[id(part)] = part, contents
            self._spoil(part, contents)
        return result

    def _spoil(self, part: Any, contents: Any) -> None:
        with suppress(TypeError):  # a bytearray cannot hold None
            _fill(part, dict.fromkeys(contents) if fields_of(part) else {} if part else {None: None})
            self.has_altered = True


class SpoiltOnError(SpoiltArgument):
    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        return result

    def raised(self, error: Exception, given: dict[Any, Any]) -> Exception:
        super().after(None, given)
        return error


class ReorderedArgument(SpoiltArgument):
    def _spoil(self, part: Any, contents: Any) -> None:
        if isinstance(part, list) and id(part) == self._outermost:
            part[:] = reordered(contents)
            self.has_altered |= not alike(part, contents)

    def after(self, result: Any, given: dict[Any, Any]) -> Any:
        self._outermost = id(given.get(self._key))
        return super().after(result, given)


def _changeable_in(value: Any) -> Iterator[Any]:
    for _, part in islice(places_in(value), 100_000):
        if (
            isinstance(part, (list, dict, set, bytearray))
            or type(part).__name__ == "deque"
            or fields_of(part)
        ):
            yield part


def _fill(part: Any, contents: Any) -> None:
    if fields_of(part):
        attributes.write(part, contents, trusted=True)
    else:
        part.clear()
        (part.update if isinstance(part, (dict, set)) else part.extend)(contents)
