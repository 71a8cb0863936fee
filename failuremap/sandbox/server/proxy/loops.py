"""The parts of asyncio that stand in for the other side's: its loop, its task, and a future that it awaits.

There is only one real loop, and it schedules the callbacks of both sides. So tasks take turns in the order
that plain Python gives them. asyncio is slow to import, so nothing here does that until a loop has been met.
"""

from __future__ import annotations

from functools import cache
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

OF_TASKS = ("cancel", "cancelling", "uncancel", "cancelled", "done", "get_name")  # not its result


@cache
def borrowed_loop() -> Any:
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


class Shadow:
    """The other side's task, as `asyncio.current_task` gives it here. A timeout cancels it through this."""

    def __init__(self, ask: Callable[..., Any], ticket: int) -> None:
        from contextvars import copy_context

        self.context = copy_context()
        self.is_entered = False
        self._ask, self._ticket = ask, ticket

    def __getattr__(self, method: str) -> Any:
        if method == "get_loop":
            return __import__("asyncio").get_running_loop
        if method not in OF_TASKS:
            raise AttributeError(method)
        return lambda *message, msg=None: self._ask("task", self._ticket, method, *message or [msg])


class Waiting:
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


def is_borrowed(loop: Any) -> bool:
    return hasattr(loop, "is_borrowed")


def switch_to(loop: Any, task: Any) -> tuple[Any, Any]:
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
