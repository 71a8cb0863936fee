"""Awaiting across the two sides, for one call of `solve`.

An awaitable stays where it is, and is run a step at a time by whoever awaits its stand-in. Futures, tasks and
callbacks are known to the other side only by a ticket, so it learns nothing of what they hold.
"""

from __future__ import annotations

import sys
from _thread import _count as threads_running
from functools import partial
from itertools import count
from time import sleep
from types import coroutine

from . import loans
from .loops import OF_TASKS, Shadow, Waiting, borrowed_loop, is_borrowed, switch_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    from .graph import Graph
    from .loans import Tie
    from .peer import Peer

SERVICES = ("start", "resume", "wake", "cancel", "defer", "fire", "time", "task")
_DONE, _WAITS, _YIELDS = "done", "waits", "yields"
_POLL_SECONDS, _PAUSE_FOR_THREADS = 0.002, 0.0002
_woken: list[Waiting] = []  # to be resumed as soon as the other side's callback has returned


def running_loop() -> Any:
    find = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
    return find and find()


class Bridge:
    """The methods that are named in `SERVICES` are what the other side may ask for."""

    def __init__(self, peer: Peer, graph: Graph) -> None:
        self._peer, self._graph = peer, graph
        self._loop: Any = None  # the real one, if this side has it
        self._tickets = count(1)
        self._tasks: dict[Any, int] = {}
        self._shadows: dict[int, Shadow] = {}
        self._running: dict[int, Any] = {}
        self._futures: dict[int, Any] = {}
        self._waiting: dict[int, Waiting] = {}
        self._callbacks: dict[int, Callable[[], Any]] = {}
        self._main: int | None = None
        self._is_polling = False

    def ask(self, service: str, *arguments: Any) -> Any:
        return self._peer.ask(self._graph, None, service, arguments, {})

    def whereabouts(self, loop: Any) -> tuple[bool | None, int]:
        """Whether the real loop is this side's, and the current task's ticket. None if both know."""
        task = sys.modules["asyncio"].current_task(loop)
        if not is_borrowed(loop):
            self._loop = loop
        if type(task) is Shadow or (task is None and is_borrowed(loop)):
            return None, 0
        return not is_borrowed(loop), 0 if task is None else self._tasks.setdefault(
            task, len(self._tasks) + 1
        )

    def within(self, is_theirs: bool, ticket: int, action: Callable[[], Any]) -> Any:
        """Run the action in the loop and the task that the other side is in."""
        loop = borrowed_loop() if is_theirs else running_loop()
        if ticket and ticket not in self._shadows:
            self._shadows[ticket] = Shadow(self.ask, ticket)
        shadow = self._shadows.get(ticket)
        before = switch_to(loop, shadow)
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
            switch_to(*before)

    @coroutine
    def awaited(self, tie: Tie, number: int, method: str, arguments: Any) -> Generator[Any, Any, Any]:
        ticket, state, value = self.ask("start", number, method, *arguments)
        while state != _DONE:
            if state == _WAITS:
                value = self._waiting[ticket] = Waiting(running_loop(), partial(self.ask, "cancel", ticket))
            try:
                method, argument = "send", (yield value)
            except BaseException as error:
                if tie.is_cut:
                    raise
                method, argument = "throw", error
            _, state, value = self.ask("resume", ticket, method, argument)
        tie.note(value)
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
        value, ticket = self._graph.lent(number, method), next(self._tickets)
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
            self._graph.is_due |= ticket == self._main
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
        if is_borrowed(waiting.get_loop()):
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
        if method not in OF_TASKS:
            raise ValueError("that cannot be asked of a task")
        task = list(self._tasks)[ticket - 1]
        return task.cancel(message) if method == "cancel" else getattr(task, method)()

    def _from_the_loop(self, service: str, ticket: int) -> None:
        self.ask(service, ticket)
        while _woken and not is_borrowed(running_loop()):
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


async def _awaiting(awaitable: Any) -> Any:
    return await awaitable
