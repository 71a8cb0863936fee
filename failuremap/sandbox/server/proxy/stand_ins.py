"""What one side holds in place of an object that stays on the other. Each equals only itself."""

from __future__ import annotations

from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .loans import Tie

# The methods that an object may be asked for. None compares, and none takes a key: either could show a repair
# an expected value.
AWAITED = ("__await__", "__anext__", "asend", "athrow", "aclose", "__aenter__", "__aexit__")
EXITS = ("__exit__", "__aexit__")
USES = ("__next__", "__iter__", "__enter__", "__aiter__", "__await__", "__anext__", "__aenter__")
PROTOCOLS = (*USES, *EXITS, "__call__", "__len__", "send", "throw", "close", "asend", "athrow", "aclose")
OF_FUTURES = (
    *("done", "result", "exception", "set_result", "set_exception"),
    *("cancel", "cancelled", "add_done_callback", "remove_done_callback"),
)
# Only a script lends these: a repair that offered `get` would be told the keys that a check looks up.
OF_QUEUES_AND_LOCKS = (
    *("get", "get_nowait", "put", "put_nowait", "qsize", "empty", "full", "join", "task_done"),
    *("acquire", "release", "locked", "set", "is_set", "clear", "wait", "wait_for", "notify", "notify_all"),
)
STAY_BEHIND = ("__eq__", "__bool__")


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


class Named:
    """A stand-in that knows the name of the real object's type."""

    def __init__(self, name: str, complain: Callable[[str], None]) -> None:
        self._name = str(name)[:60]
        self._complain = complain

    def __repr__(self) -> str:
        return f"<{self._name}>"


class Opaque(Named):
    """A stand-in for a value that cannot cross. It equals nothing, and reports when a check depends on it."""

    def __eq__(self, other: object) -> bool:
        self._complain(self._name)
        return False

    def __bool__(self) -> bool:
        self._complain(self._name)
        return True

    def __hash__(self) -> int:
        return id(self)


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
