"""What one side holds in place of an object that the other has lent. Each equals only itself."""

from __future__ import annotations

from functools import cache

from ..codec.loans import (
    AWAITED,
    EXITS,
    OF_FUTURES,
    OF_QUEUES_AND_LOCKS,
    PROTOCOLS,
    STAY_BEHIND,
    Named,
    Opaque,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .awaiting import Channel


class Tie:
    """What a stand-in holds of the real object."""

    def __init__(self, channel: Channel, number: int) -> None:
        self.is_spent = False  # the real object has ended, so nothing hangs on when it is dropped
        self.is_dropped = False
        self.is_the_scripts = channel.is_script
        self.complain = channel.complain_of
        self._channel, self._number = channel, number

    @property
    def is_cut(self) -> bool:
        """Whether the stand-in is only being tidied away, which the real object must not feel."""
        return self.is_dropped or not self._channel.can_ask

    def ask(self, method: str, arguments: Any, keywords: dict[str, Any] | None = None) -> Any:
        return self._channel.ask(self._number, method, arguments, keywords or {})

    def awaited(self, method: str, *arguments: Any) -> Any:
        """An awaitable for what the method gives."""
        return self._channel.bridge().awaited(lambda: self.is_cut, self._number, method, arguments)

    def drop(self) -> None:
        """End the loan, so that a generator which nobody else holds runs its `finally`."""
        if not self.is_spent:
            self.is_dropped = True
            self._channel.give_back(self._number)


def function(tie: Tie, name: str, doc: Any, is_async: bool) -> Any:
    def plain(*arguments: Any, **keywords: Any) -> Any:
        return tie.ask("__call__", arguments, keywords)

    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        return await plain(*arguments, **keywords)

    stand_in = awaited if is_async else plain
    stand_in.__name__ = stand_in.__qualname__ = name
    stand_in.__doc__ = doc
    return stand_in


def generator(tie: Tie, is_primed: bool) -> Any:
    """A stand-in for a generator. It is a real generator, since a check may test its type."""

    def relay() -> Any:
        try:
            item = None if is_primed else tie.ask("send", (None,))
            while True:
                try:
                    method, argument = "send", (yield item)
                except BaseException as error:  # to close a generator is to throw `GeneratorExit` into it
                    if tie.is_cut:
                        raise
                    method, argument = "throw", error
                item = tie.ask(method, (argument,))
        except StopIteration as end:
            return end.value
        finally:
            tie.is_spent = not tie.is_cut

    stand_in = relay()
    if is_primed:
        next(stand_in)
    return stand_in


def async_generator(tie: Tie, is_primed: bool) -> Any:
    async def relay() -> Any:
        try:
            item = None if is_primed else await tie.awaited("asend", None)
            while True:
                try:
                    method, argument = "asend", (yield item)
                except BaseException as error:
                    if tie.is_cut:
                        raise
                    method, argument = "athrow", error
                item = await tie.awaited(method, argument)
        except StopAsyncIteration:
            return
        finally:
            tie.is_spent = not tie.is_cut

    stand_in = relay()
    if is_primed:
        next(stand_in.asend(None), None)
    return stand_in


async def coroutine(tie: Tie) -> Any:
    return await tie.awaited("__await__")


def remote(tie: Tie, name: str, *methods: str) -> Any:
    """A stand-in for any other object, with those of its methods that may be asked for."""
    allowed = PROTOCOLS + OF_FUTURES + STAY_BEHIND + (() if tie.is_the_scripts else OF_QUEUES_AND_LOCKS)
    stand_in = _class_with(tuple(method for method in allowed if method in methods))(name, tie.complain)
    stand_in._tie = tie
    return stand_in


MAKERS: dict[str, Callable[..., Any]] = {
    "function": function,
    "callable": function,
    "generator": generator,
    "async generator": async_generator,
    "coroutine": coroutine,
    "remote": remote,
}


@cache
def _class_with(methods: tuple[str, ...]) -> Any:
    members = {name: vars(Opaque)[name] if name in STAY_BEHIND else _forwarding(name) for name in methods}
    for step, start in (("__next__", "__iter__"), ("__anext__", "__aiter__")):
        if step in members:
            members.setdefault(start, lambda self: self)
    return type("Remote", (Named,), {**members, "__hash__": Opaque.__hash__})


def _forwarding(method: str) -> Callable[..., Any]:
    def plain(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._tie.ask(method, arguments[1:2] if method in EXITS else arguments, keywords)
        except StopIteration:
            self._tie.is_spent = True
            raise

    async def awaited(self: Any, *arguments: Any) -> Any:
        return await self._tie.awaited(method, *(arguments[1:2] if method in EXITS else arguments))

    if method == "__await__":
        return lambda self: awaited(self).__await__()
    return awaited if method in AWAITED else plain
