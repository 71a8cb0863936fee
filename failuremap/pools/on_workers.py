"""Sharing tasks out among workers, on this machine or in a cluster. Each comes back, if only as a fault."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Protocol

from failuremap.pools import steps
from failuremap.pools.delegation import Conclude, Task
from failuremap.pools.worker_shift import Raised, Report, batch_of
from failuremap.sandbox.limits import fault
from failuremap.sizes import MIB

_FIRST_BATCH, _LARGEST_BATCH = 4, 128
_LARGEST_REQUEST = 2 * MIB
_BATCHES_AHEAD = 3  # for each worker: one that runs, one that waits there, and one that is ready to go
_MEMORY = 0.7  # how much of the pace so far still counts after a report
_KEPT_DYING = "the workers that were given this run kept dying"


class Lost(NamedTuple):
    """Tasks that will get no result. With no `cause`, their worker died, and another may do better."""

    numbers: list[int]
    cause: str = ""


class Workers(Protocol):
    batch_seconds: float  # how much work makes a batch worth sending
    least_batch: int  # how many scripts a worker runs at once
    failure: str  # why no task can be run any more, or ""

    @property
    def count(self) -> int: ...

    def room(self, batch_size: int) -> int:
        """How many more batches of this size they would take now."""

    def send(self, numbers: list[int], batch: bytes) -> None: ...

    def receive(self) -> Report | Lost | None:
        """Wait for news. There may be none, as after `wake`."""

    def wake(self) -> None: ...

    def close(self) -> None: ...


@dataclass(slots=True)
class _Errand:
    task: Task
    conclude: Conclude
    is_second_try: bool = False


class OnWorkers:
    """A runner that owns its workers. Batches are sized by how long the latest tasks took."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._batch_size = max(_FIRST_BATCH, workers.least_batch)
        self._lately_done = self._lately_seconds = 0.0
        self._numbers = count()
        self._queue: deque[_Errand] = deque()
        self._suspects: deque[_Errand] = deque()
        self._sent: dict[int, _Errand] = {}

    @property
    def room(self) -> int:
        return _BATCHES_AHEAD * self._workers.count * self._batch_size

    @property
    def appetite(self) -> int:
        return self.room

    def expect(self, count: int) -> None:
        """The workers are there already."""

    def delegate(self, task: Task, conclude: Conclude) -> None:
        self._queue.append(_Errand(task, conclude))

    def wait(self) -> None:
        if cause := self._workers.failure:
            left = [*self._sent.values(), *self._suspects, *self._queue]
            self._sent, self._suspects, self._queue = {}, deque(), deque()
            for errand in left:
                _fail(errand, cause)
            return
        self._dispatch()
        news = self._workers.receive() if self._sent else None
        if isinstance(news, Report):
            self._take_in(news)
        elif news:
            self._make_up_for(news)

    def wake(self) -> None:
        self._workers.wake()

    def close(self) -> None:
        self._workers.close()

    def _dispatch(self) -> None:
        """A task whose worker died runs with no other beside it, in case it is what kills workers."""
        if self._suspects and not self._sent:
            self._send([self._suspects.popleft()])
        if self._suspects or (self._sent and next(iter(self._sent.values())).is_second_try):
            return
        while self._queue and (room := self._workers.room(self._batch_size)) > 0:
            share = min(math.ceil(len(self._queue) / room), self._batch_size)
            batch, size = list[_Errand](), 0
            while len(batch) < share and size < _LARGEST_REQUEST:
                batch.append(self._queue.popleft())
                size += batch[-1].task.size
            self._send(batch)

    def _send(self, batch: list[_Errand]) -> None:
        numbered = {next(self._numbers): errand for errand in batch}
        self._sent |= numbered
        self._workers.send([*numbered], batch_of([(number, item.task) for number, item in numbered.items()]))

    def _take_in(self, report: Report) -> None:
        self._lately_done = _MEMORY * self._lately_done + len(report.concluded)
        self._lately_seconds = _MEMORY * self._lately_seconds + report.seconds
        fitting = math.ceil(self._workers.batch_seconds * self._lately_done / max(self._lately_seconds, 1e-6))
        self._batch_size = max(min(fitting, 2 * self._batch_size, _LARGEST_BATCH), self._workers.least_batch)
        self._queue.extendleft(map(self._sent.pop, reversed(report.handed_back)))
        for number, result in report.results():
            if isinstance(result, Raised):
                raise result.error
            self._sent.pop(number).conclude(result)

    def _make_up_for(self, lost: Lost) -> None:
        for errand in map(self._sent.pop, lost.numbers):
            if lost.cause or errand.is_second_try:
                _fail(errand, lost.cause or _KEPT_DYING)
            else:
                errand.is_second_try = True
                self._suspects.append(errand)


def _fail(errand: _Errand, cause: str) -> None:
    """Drive the task here, with a fault for each run, so that it words its own result."""
    steps.start(lambda _, deliver: deliver(fault(cause)), errand.task.steps(), errand.conclude)
