"""A thread that drives steps for any number of callers."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from failuremap.model.errors import SandboxError
from failuremap.workflows.steps import Steps, most_open, start

if TYPE_CHECKING:
    from failuremap.runner.pool import Pool

_Result = TypeVar("_Result")
_Batch = deque[tuple[Steps[Any], "Future[Any]"]]


class Dispatcher:
    """Batches take turns to start their steps, so a long one holds up no short one. It owns the pool."""

    def __init__(self, pool: Pool) -> None:
        self.has_stopped = False
        self._pool = pool
        self._inbox: queue.SimpleQueue[_Batch | None] = queue.SimpleQueue()
        self._batches: deque[_Batch] = deque()
        self._open: set[Future[Any]] = set()
        self._cause: BaseException = SandboxError("the grader was closed")
        self._thread = threading.Thread(target=self._serve, name="fmap-dispatcher", daemon=True)
        self._thread.start()

    def submit(self, many: Iterable[Steps[_Result]]) -> list[Future[_Result]]:
        """A future can be cancelled until its steps have started."""
        batch: _Batch = deque((steps, Future()) for steps in many)
        futures = [future for _, future in batch]
        self._inbox.put(batch)
        self._pool.wake()
        if self.has_stopped:
            self._fail(futures)
        return futures

    def close(self) -> None:
        """End whatever is running. A finalizer may call this, in any thread."""
        self._inbox.put(None)
        self._pool.wake()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        try:
            with closing(self._pool):
                while self._read_the_inbox():
                    self._start_more()
                    self._pool.wait()
        except BaseException as error:
            self._cause = error
        self.has_stopped = True
        while not self._inbox.empty():
            self._batches.append(self._inbox.get() or deque())
        self._fail([*self._open, *(future for batch in self._batches for _, future in batch)])

    def _read_the_inbox(self) -> bool:
        """Whether to go on. With nothing to do, it waits."""
        while not (self._open or self._batches) or not self._inbox.empty():
            if (batch := self._inbox.get()) is None:
                return False
            if batch:
                self._batches.appendleft(batch)
        return True

    def _start_more(self) -> None:
        while self._batches and len(self._open) < most_open(self._pool):
            batch = self._batches.popleft()
            steps, future = batch.popleft()
            if batch:
                self._batches.append(batch)
            if future.set_running_or_notify_cancel():
                self._open.add(future)
                start(self._pool, steps, partial(self._conclude, future))

    def _conclude(self, future: Future[Any], result: object) -> None:
        self._open.remove(future)
        future.set_result(result)

    def _fail(self, futures: Iterable[Future[Any]]) -> None:
        for future in futures:
            with suppress(InvalidStateError):
                future.set_exception(self._cause)
