"""What one side holds in place of an object that stays on the other. Each equals only itself."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # The stand-in, the name of a method of the real object, its arguments and its keywords.
    Ask = Callable[[Any, str, "tuple[Any, ...]", "dict[str, Any]"], Any]

METHODS = ("__call__", "__next__", "send", "throw", "close")


def function(ask: Ask, name: str, doc: Any) -> Any:
    def stand_in(*arguments: Any, **keywords: Any) -> Any:
        return ask(stand_in, "__call__", arguments, keywords)

    stand_in.__name__ = stand_in.__qualname__ = name
    stand_in.__doc__ = doc
    return stand_in


class Iterator:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        return self._ask(self, "__next__", (), {})


def generator(ask: Ask) -> Any:
    """A stand-in for a generator. It is a real generator, since a check may test its type."""

    def relay() -> Any:
        arguments: tuple[Any, ...] = ()
        method = "__next__"
        while True:
            try:
                item = ask(stand_in, method, arguments, {})
            except StopIteration as end:
                return end.value
            try:
                method, arguments = "send", ((yield item),)
            except GeneratorExit:
                return ask(stand_in, "close", (), {})
            except BaseException as error:
                method, arguments = "throw", (error,)

    stand_in = relay()
    return stand_in


MAKERS: dict[str, Callable[..., Any]] = {
    "function": function,
    "callable": function,
    "iterator": Iterator,
    "generator": generator,
}


class Opaque:
    """A stand-in for a value that cannot cross. It equals nothing, and reports when a check depends on it."""

    def __init__(self, name: str, complain: Callable[[str], None]) -> None:
        self._name = name
        self._complain = complain

    def __eq__(self, other: object) -> bool:
        self._complain(self._name)
        return False

    def __bool__(self) -> bool:
        self._complain(self._name)
        return True

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"<{self._name}>"
