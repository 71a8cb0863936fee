"""A thread that hands on the tasks of any number of callers."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress
from functools import partial
from typing import Any

from failuremap.errors import SandboxError
from failuremap.pools.delegation import Task, TaskRunner

_Batch = deque[tuple[Task, "Future[Any]"]]


class Dispatcher:
    """Gives callers' tasks to its own runner. Batches take turns, so a long one holds up no short one."""

    def __init__(self, runner: TaskRunner) -> None:
        self.has_stopped = False
        self._runner = runner
        self._inbox: queue.SimpleQueue[tuple[_Batch, bool] | int | None] = queue.SimpleQueue()
        self._batches: deque[_Batch] = deque()
        self._to_run_alone: _Batch = deque()
        self._open: set[Future[Any]] = set()
        self._running_alone: Future[Any] | None = None
        self._cause: BaseException = SandboxError("the grader was closed")
        self._thread = threading.Thread(target=self._serve, name="fmap-dispatcher", daemon=True)
        self._thread.start()

    def expect(self, count: int) -> None:
        """As `TaskRunner.expect`."""
        self._inbox.put(count)

    def submit(self, tasks: Iterable[Task], *, alone: bool = False) -> list[Future[Any]]:
        """Queue each of these tasks, and return a future for each. One can be cancelled until it has started.

        With `alone`, each waits until nothing else is under way, and nothing else starts until it has ended.
        """
        batch: _Batch = deque((task, Future()) for task in tasks)
        futures = [future for _, future in batch]
        self._inbox.put((batch, alone))
        self._runner.wake()
        if self.has_stopped:
            self._fail(futures)
        return futures

    def close(self) -> None:
        """End whatever is running. A finalizer may call this, in any thread."""
        self._inbox.put(None)
        self._runner.wake()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        try:
            with closing(self._runner):
                while self._read_the_inbox():
                    self._start_more()
                    self._runner.wait()
        except BaseException as error:
            self._cause = error
        self.has_stopped = True
        while not self._inbox.empty():
            if isinstance(message := self._inbox.get(), tuple):
                self._batches.append(message[0])
        waiting = (future for batch in (self._to_run_alone, *self._batches) for _, future in batch)
        self._fail([*self._open, *waiting])

    def _read_the_inbox(self) -> bool:
        """Take in new batches, and wait for one if there is nothing to do.

        Returns False once it is closed.
        """
        while not (self._open or self._batches or self._to_run_alone) or not self._inbox.empty():
            match self._inbox.get():
                case None:
                    return False
                case int(count):
                    self._runner.expect(count)
                case batch, True:
                    self._to_run_alone += batch
                case batch, _ if batch:
                    self._batches.appendleft(batch)
        return True

    def _start_more(self) -> None:
        while self._to_run_alone and not self._open:
            task, self._running_alone = self._to_run_alone.popleft()
            self._start(task, self._running_alone)
        if self._to_run_alone or self._running_alone in self._open:
            return
        while self._batches and len(self._open) < self._runner.room:
            batch = self._batches.popleft()
            task, future = batch.popleft()
            if batch:
                self._batches.append(batch)
            self._start(task, future)

    def _start(self, task: Task, future: Future[Any]) -> None:
        if future.set_running_or_notify_cancel():
            self._open.add(future)
            self._runner.delegate(task, partial(self._conclude, future))

    def _conclude(self, future: Future[Any], result: object) -> None:
        self._open.remove(future)
        future.set_result(result)

    def _fail(self, futures: Iterable[Future[Any]]) -> None:
        for future in futures:
            with suppress(InvalidStateError):
                future.set_exception(self._cause)
