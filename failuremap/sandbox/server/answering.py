"""All that one call of `solve` does, as a hidden test looks at it."""

from __future__ import annotations

import io
import sys
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from types import CodeType
    from typing import Any

# Keys of `leaves` that no keyword can have. One that starts with `FIELD` names an attribute of the exception.
RETURNED, PRINTED, FIELD = "return", "print()", "."
_SCALARS = frozenset([int, str, float, bool, bytes, type(None)])
_DEEPEST, _MOST_INNER_ITEMS = 3, 5_000


class Outcome:
    """What a call `gives`, or its `error`, once a coroutine has been run and an iterator has been read.

    `leaves` holds the arguments as they are afterwards, by position or keyword, and what else is `watched`.
    """

    def __init__(
        self, call: CodeType, scope: dict[str, Any], most_items: int, watched: Collection[Any]
    ) -> None:
        self.gives: Any = None
        self.error: Exception | None = None
        self.leaves: dict[int | str, Any] = {}
        self.was_lazy = False
        solve = scope["solve"]

        def noting(*arguments: Any, **keywords: Any) -> Any:
            self.leaves.update([*enumerate(arguments), *keywords.items()])
            return solve(*arguments, **keywords)

        stdout, printed = sys.stdout, io.StringIO()
        sys.stdout = printed if PRINTED in watched else stdout
        try:
            self.gives = self._settled(
                eval(call, {**scope, "solve": noting} if watched else scope), most_items
            )
        except Exception as error:
            self.error = error
            fields = (key for key in watched if str(key).startswith(FIELD))
            self.leaves.update((key, getattr(error, key[1:], None)) for key in fields)
        finally:
            sys.stdout = stdout
        self.leaves[PRINTED] = printed.getvalue()

    def _settled(self, result: Any, most: int) -> Any:
        if hasattr(type(result), "__await__") or hasattr(type(result), "__anext__"):
            result = __import__("asyncio").run(self._awaited(result, most))
        return self._items(result, most) if hasattr(type(result), "__next__") else _read(result, _DEEPEST)

    async def _awaited(self, result: Any, most: int) -> Any:
        if not hasattr(type(result), "__anext__"):
            return await result
        self.was_lazy, items = True, []
        async for item in result:
            items.append(as_it_is_now(item))
            if len(items) >= most:
                break
        return items

    def _items(self, iterator: Any, most: int) -> list[Any]:
        self.was_lazy = True
        items: list[Any] = []
        self.leaves[RETURNED] = None
        try:
            while len(items) < most:
                items.append(as_it_is_now(next(iterator)))
        except StopIteration as end:
            self.leaves[RETURNED] = end.value
        return items


def as_it_is_now(item: Any) -> Any:
    """A copy, since a generator may change an item that it has yielded."""
    return item if type(item) in _SCALARS else __import__("copy").deepcopy(_read(item, _DEEPEST))


def _read(value: Any, depth: int) -> Any:
    """The value, with a list in place of each iterator in it."""
    kind = type(value)
    if hasattr(kind, "__next__"):
        return [_read(item, depth - 1) for item in islice(value, _MOST_INNER_ITEMS)]
    if kind in (list, tuple) and depth > 0 and not _SCALARS.issuperset(map(type, value)):
        return kind(_read(item, depth - 1) for item in value)
    if kind is dict and depth > 0:
        return {key: _read(item, depth - 1) for key, item in value.items()}
    return value
