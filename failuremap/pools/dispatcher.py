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

from failuremap.errors import SandboxError
from failuremap.pools.steps import Steps, most_open, start

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

_Result = TypeVar("_Result")
_Batch = deque[tuple[Steps[Any], "Future[Any]"]]


class Dispatcher:
    """Runs callers' steps on a pool that it owns. Batches take turns, so a long one holds up no short one."""

    def __init__(self, pool: Pool) -> None:
        self.has_stopped = False
        self._pool = pool
        self._inbox: queue.SimpleQueue[tuple[_Batch, bool] | None] = queue.SimpleQueue()
        self._batches: deque[_Batch] = deque()
        self._to_run_alone: _Batch = deque()
        self._open: set[Future[Any]] = set()
        self._running_alone: Future[Any] | None = None
        self._cause: BaseException = SandboxError("the grader was closed")
        self._thread = threading.Thread(target=self._serve, name="fmap-dispatcher", daemon=True)
        self._thread.start()

    def submit(self, many: Iterable[Steps[_Result]], *, alone: bool = False) -> list[Future[_Result]]:
        """Queue each of these steps, and return a future for each. One can be cancelled until it has started.

        With `alone`, each waits until nothing else is under way, and nothing else starts until it has ended.
        """
        batch: _Batch = deque((steps, Future()) for steps in many)
        futures = [future for _, future in batch]
        self._inbox.put((batch, alone))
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
            if message := self._inbox.get():
                self._batches.append(message[0])
        waiting = (future for batch in (self._to_run_alone, *self._batches) for _, future in batch)
        self._fail([*self._open, *waiting])

    def _read_the_inbox(self) -> bool:
        """Take in new batches, and wait for one if there is nothing to do.

        Returns False once it is closed.
        """
        while not (self._open or self._batches or self._to_run_alone) or not self._inbox.empty():
            if (message := self._inbox.get()) is None:
                return False
            batch, alone = message
            if alone:
                self._to_run_alone += batch
            elif batch:
                self._batches.appendleft(batch)
        return True

    def _start_more(self) -> None:
        while self._to_run_alone and not self._open:
            steps, self._running_alone = self._to_run_alone.popleft()
            self._start(steps, self._running_alone)
        if self._to_run_alone or self._running_alone in self._open:
            return
        while self._batches and len(self._open) < most_open(self._pool):
            batch = self._batches.popleft()
            steps, future = batch.popleft()
            if batch:
                self._batches.append(batch)
            self._start(steps, future)

    def _start(self, steps: Steps[Any], future: Future[Any]) -> None:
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
