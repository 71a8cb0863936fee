"""Awaiting across the two sides, for one call of the repair.

An awaitable stays where it is, and is run a step at a time by whoever awaits its stand-in. Futures, tasks and
callbacks are known to the other side only by a ticket, so it learns nothing of what they hold.

There is only one real loop, and it schedules the callbacks of both sides. So tasks take turns in the order
that plain Python gives them. asyncio is slow to import, so nothing here does that until a loop has been met.
"""

from __future__ import annotations

import sys
from _thread import _count as threads_running
from functools import cache, partial
from itertools import count
from time import monotonic, sleep
from types import coroutine

from ..codec import loans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, Protocol

    class Channel(Protocol):
        """The way to the other side, for one call."""

        is_script: bool
        is_due: bool
        complain_of: Callable[[str], None]

        @property
        def can_ask(self) -> bool: ...
        def ask(self, target: int | None, method: str, arguments: Any, keywords: Any) -> Any: ...
        def lent(self, number: int, method: str) -> Any: ...
        def give_back(self, number: int) -> None: ...
        def note(self, value: Any) -> None: ...
        def bridge(self) -> Bridge: ...


SERVICES = ("start", "resume", "wake", "cancel", "defer", "fire", "time", "task")
_OF_TASKS = ("cancel", "cancelling", "uncancel", "cancelled", "done", "get_name")  # not its result
_DONE, _WAITS, _YIELDS = "done", "waits", "yields"
_POLL_SECONDS, _PAUSE_FOR_THREADS = 0.002, 0.0002
_woken: list[_Waiting] = []  # to be resumed as soon as the other side's callback has returned


def running_loop() -> Any:
    find = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
    return find and find()


class Bridge:
    """The methods that are named in `SERVICES` are what the other side may ask for."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._loop: Any = None  # the real one, if this side has it
        self._tickets = count(1)
        self._tasks: dict[Any, int] = {}
        self._shadows: dict[int, _Shadow] = {}
        self._running: dict[int, Any] = {}
        self._futures: dict[int, Any] = {}
        self._waiting: dict[int, _Waiting] = {}
        self._callbacks: dict[int, Callable[[], Any]] = {}
        self._main: int | None = None
        self._is_polling = False

    def ask(self, service: str, *arguments: Any) -> Any:
        return self._channel.ask(None, service, arguments, {})

    def whereabouts(self, loop: Any) -> tuple[bool | None, int]:
        """Whether the real loop is this side's, and the current task's ticket. None if both know."""
        task = sys.modules["asyncio"].current_task(loop)
        if not _is_borrowed(loop):
            self._loop = loop
        if type(task) is _Shadow or (task is None and _is_borrowed(loop)):
            return None, 0
        ticket = 0 if task is None else self._tasks.setdefault(task, len(self._tasks) + 1)
        return not _is_borrowed(loop), ticket

    def within(self, is_theirs: bool, ticket: int, action: Callable[[], Any]) -> Any:
        """Run the action in the loop and the task that the other side is in."""
        loop = _borrowed_loop() if is_theirs else running_loop()
        if ticket and ticket not in self._shadows:
            self._shadows[ticket] = _Shadow(self.ask, ticket)
        shadow = self._shadows.get(ticket)
        before = _switch_to(loop, shadow)
        try:
            action = partial(self._in_their_loop, loop, action) if is_theirs else action
            if shadow is None or shadow.is_entered:
                return action()
            shadow.is_entered = True
            try:
                return shadow.context.run(action)
            finally:
                shadow.is_entered = False
        finally:
            _switch_to(*before)

    @coroutine
    def awaited(
        self, is_cut: Callable[[], bool], number: int, method: str, arguments: Any
    ) -> Generator[Any, Any, Any]:
        """Await a method of a lent object. `is_cut` says that its stand-in is only being tidied away."""
        ticket, state, value = self.ask("start", number, method, *arguments)
        while state != _DONE:
            if state == _WAITS:
                value = self._waiting[ticket] = _Waiting(running_loop(), partial(self.ask, "cancel", ticket))
            try:
                method, argument = "send", (yield value)
            except BaseException as error:
                if is_cut():
                    raise
                method, argument = "throw", error
            _, state, value = self.ask("resume", ticket, method, argument)
        self._channel.note(value)
        return value

    def schedule(self, callback: Callable[[], Any], how: str, *when: float) -> None:
        ticket = next(self._tickets)
        self._callbacks[ticket] = callback
        self.ask("defer", ticket, how, *when)

    def abandon(self) -> None:
        """Close what is half run, so that it holds no lock against a later call."""
        for steps in self._running.values():
            try:
                steps.close()
            except BaseException:
                continue

    def start(self, number: int, method: str, *arguments: Any) -> tuple[int, str, Any]:
        value, ticket = self._channel.lent(number, method), next(self._tickets)
        if method == "__await__":
            self._main = self._main or ticket
        else:
            value = loans.called(value, method, *arguments)
        self._running[ticket] = _awaiting(value)
        return self.resume(ticket, "send", None)

    def resume(self, ticket: int, method: str, argument: Any) -> tuple[int, str, Any]:
        steps = self._running.pop(ticket)
        try:
            value = steps.send(argument) if method == "send" else steps.throw(argument)
        except StopIteration as end:
            self._channel.is_due |= ticket == self._main
            return ticket, _DONE, end.value
        self._running[ticket] = steps
        if getattr(value, "_asyncio_future_blocking", None) is not True:
            return ticket, _YIELDS, value
        value._asyncio_future_blocking = False
        self._futures[ticket] = value
        value.add_done_callback(lambda _: self._from_the_loop("wake", ticket))
        return ticket, _WAITS, None

    def wake(self, ticket: int) -> None:
        waiting = self._waiting.pop(ticket)
        if _is_borrowed(waiting.get_loop()):
            waiting.wake()
        else:  # a task of the real loop must not run inside an answer, where its exit would cross
            _woken.append(waiting)

    def cancel(self, ticket: int, message: Any) -> bool:
        return bool(self._futures[ticket].cancel(message))

    def defer(self, ticket: int, how: str, *when: float) -> None:
        if how not in ("call_soon", "call_later", "call_at") or len(when) != (how != "call_soon"):
            raise ValueError("that is no way to schedule a callback")
        getattr(self._loop, how)(*map(float, when), self._from_the_loop, "fire", ticket)

    def fire(self, ticket: int) -> None:
        self._callbacks.pop(ticket)()

    def time(self) -> Any:
        return self._loop.time()

    def task(self, ticket: int, method: str, message: Any) -> Any:
        if method not in _OF_TASKS:
            raise ValueError("that cannot be asked of a task")
        task = list(self._tasks)[ticket - 1]
        return task.cancel(message) if method == "cancel" else getattr(task, method)()

    def _from_the_loop(self, service: str, ticket: int) -> None:
        self.ask(service, ticket)
        while _woken and not _is_borrowed(running_loop()):
            _woken.pop(0).wake()

    def _in_their_loop(self, loop: Any, action: Callable[[], Any]) -> Any:
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, loop._asyncgen_finalizer_hook)
        loop.latest_bridge, token = self, loop.bridge.set(self)
        try:
            return action()
        finally:
            self._attend_to_threads(loop)
            loop.bridge.reset(token)
            sys.set_asyncgen_hooks(*hooks)

    def _attend_to_threads(self, loop: Any) -> None:
        """A thread cannot wake the other side's loop, so that loop is asked to come back and look."""
        while loop.from_threads:
            loop.scheduled(loop.from_threads.popleft(), "call_soon")
        if threads_running() and self._running and not self._is_polling:
            self._is_polling = True
            self.schedule(self._poll, "call_later", _POLL_SECONDS)

    def _poll(self) -> None:
        self._is_polling = False
        sleep(_PAUSE_FOR_THREADS)  # one may be waiting for its turn to speak


@cache
def _borrowed_loop() -> Any:
    """The loop that runs here while the other side has the real one."""
    import asyncio
    from collections import deque
    from contextvars import ContextVar

    base: Any = asyncio.BaseEventLoop

    class BorrowedLoop(base):  # type: ignore[misc]
        is_borrowed = True

        def __init__(self) -> None:
            super().__init__()
            # A task's callbacks go with the call that made it, whose arguments are then up to date.
            self.bridge: ContextVar[Any] = ContextVar("bridge")
            self.latest_bridge: Any = None
            self.from_threads: deque[Any] = deque()

        def __del__(self) -> None:
            pass

        def is_running(self) -> bool:
            return asyncio._get_running_loop() is self

        def time(self) -> Any:
            return self.bridge.get(self.latest_bridge).ask("time")

        def call_soon(self, callback: Any, *arguments: Any, context: Any = None) -> Any:
            return self.scheduled(asyncio.Handle(callback, arguments, self, context), "call_soon")

        def call_later(self, delay: float, callback: Any, *arguments: Any, context: Any = None) -> Any:
            handle = asyncio.TimerHandle(monotonic() + delay, callback, arguments, self, context)
            return self.scheduled(handle, "call_later", float(delay))

        def call_at(self, when: float, callback: Any, *arguments: Any, context: Any = None) -> Any:
            handle = asyncio.TimerHandle(when, callback, arguments, self, context)
            return self.scheduled(handle, "call_at", float(when))

        def call_soon_threadsafe(self, callback: Any, *arguments: Any, context: Any = None) -> Any:
            handle = asyncio.Handle(callback, arguments, self, context)
            self.from_threads.append(handle)  # it may not be this side's turn to speak
            return handle

        def scheduled(self, handle: Any, how: str, *when: float) -> Any:
            bridge = handle._context.get(self.bridge, self.latest_bridge)
            bridge.schedule(lambda: handle.cancelled() or handle._run(), how, *when)
            return handle

    return BorrowedLoop()


class _Shadow:
    """The other side's task, as `asyncio.current_task` gives it here. A timeout cancels it through this."""

    def __init__(self, ask: Callable[..., Any], ticket: int) -> None:
        from contextvars import copy_context

        self.context = copy_context()
        self.is_entered = False
        self._ask, self._ticket = ask, ticket

    def __getattr__(self, method: str) -> Any:
        if method == "get_loop":
            return __import__("asyncio").get_running_loop
        if method not in _OF_TASKS:
            raise AttributeError(method)
        return lambda *message, msg=None: self._ask("task", self._ticket, method, *message or [msg])


class _Waiting:
    """What a task here waits on, while the coroutine that it runs waits on a future of the other side's.

    It has no result: the coroutine reads that from the real future.
    """

    def __init__(self, loop: Any, cancel: Callable[[Any], Any]) -> None:
        self._asyncio_future_blocking = True
        self._loop = loop
        self._cancel = cancel
        self._callbacks: list[tuple[Any, Any]] = []

    def get_loop(self) -> Any:
        return self._loop

    def add_done_callback(self, callback: Any, *, context: Any = None) -> None:
        self._callbacks.append((callback, context))

    def cancel(self, msg: Any = None) -> bool:
        return self._cancel(msg) is True

    def result(self) -> None:
        pass

    def wake(self) -> None:
        for callback, context in self._callbacks:
            callback(self) if context is None else context.run(callback, self)


def _is_borrowed(loop: Any) -> bool:
    return hasattr(loop, "is_borrowed")


def _switch_to(loop: Any, task: Any) -> tuple[Any, Any]:
    """Make these the running loop and the current task. Returns those that were."""
    asyncio: Any = __import__("asyncio")
    old_loop = asyncio._get_running_loop()
    old_task = old_loop and asyncio.current_task(old_loop)
    if old_task is not None:
        asyncio._leave_task(old_loop, old_task)
    asyncio._set_running_loop(loop)
    if task is not None:
        asyncio._enter_task(loop, task)
    return old_loop, old_task


async def _awaiting(awaitable: Any) -> Any:
    return await awaitable
