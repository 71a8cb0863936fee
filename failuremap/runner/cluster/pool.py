"""Sending jobs to a cluster in batches. Each comes back as an execution, if only as a fault."""

from __future__ import annotations

import math
import queue
import time
from collections import deque
from typing import Any

from failuremap.model.execution import Source, Work
from failuremap.model.options import MIB
from failuremap.runner import sandboxes
from failuremap.runner.cluster.connection import Connection, WorkersKilledError
from failuremap.runner.plain import execution_from, plain_work, size_of
from failuremap.runner.pool import Deliver
from failuremap.runner.ticket import Ticket
from failuremap.sandbox.causes import fault

_USUAL_BATCH, _LARGEST_BATCH = 8, 128
_LARGEST_REQUEST = 2 * MIB
_BATCHES_PER_THREAD = 2  # one runs while the other travels
_NO_WORKER_SECONDS = 60
_SILENT_SECONDS = 360  # by then Dask has dropped a frozen worker
_TIMEOUTS_PER_BATCH = 25  # two runs can be left in a batch, each with a patient second try
_TICK = 0.1


class ClusterPool:
    """A pool of Dask workers. Nothing runs in the local `sandbox`: it is what the workers must match."""

    def __init__(self, sandbox: sandboxes.AnySandbox, address: str) -> None:
        options = sandbox.options
        shared = ("python", "timeout", "memory", "allow_unconfined")
        self._heading = {
            "terms": sandboxes.terms(sandbox),
            "options": {name: getattr(options, name) for name in shared} | {"runner": str(options.runner)},
        }
        self._fingerprint = sandboxes.fingerprint(sandbox)
        self._longest_silence = _SILENT_SECONDS + _TIMEOUTS_PER_BATCH * options.timeout
        self._address = address
        self._connection: Connection | None = None
        self._queue: deque[Ticket] = deque()
        self._sent: dict[object, list[Ticket]] = {}
        self._last_news = 0.0
        self._failure = ""
        self._is_woken = False

    @property
    def width(self) -> int:
        return self._most_sent * _USUAL_BATCH

    @property
    def appetite(self) -> int:
        return self._most_sent * _LARGEST_BATCH

    @property
    def _most_sent(self) -> int:
        return _BATCHES_PER_THREAD * max(1, self._connection.threads if self._connection else 0)

    def submit(self, work: Work, deliver: Deliver) -> None:
        self._queue.append(Ticket(work, deliver))

    def wait(self) -> None:
        connection = self._connection = self._connection or Connection(self._address)
        appetite = self.appetite
        while self._queue or self._sent:
            if self._failure:
                self._give_up()
                return
            self._dispatch(connection)
            try:
                receipt, reply = connection.answers.get(timeout=_TICK)
            except queue.Empty:
                self._failure = self._reason_to_give_up(connection)
                if self.appetite > appetite or self._is_woken:
                    self._is_woken = False
                    return
            else:
                self._last_news = time.monotonic()
                self._receive(self._sent.pop(receipt), reply)
                return

    def wake(self) -> None:
        self._is_woken = True

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _dispatch(self, connection: Connection) -> None:
        """Send queued jobs in batches.

        A job on its second try goes alone, in case it is what kills workers.
        """
        if not self._sent:
            self._last_news = time.monotonic()
        while self._queue and (free := self._most_sent - len(self._sent)) > 0:
            share = min(math.ceil(len(self._queue) / free), _LARGEST_BATCH)
            batch = [self._queue.popleft()]
            size = size_of(plain_work(batch[0].work))
            while len(batch) < share and size < _LARGEST_REQUEST:
                if batch[0].second_try or self._queue[0].second_try:
                    break
                batch.append(self._queue.popleft())
                size += size_of(plain_work(batch[-1].work))
            self._sent[receipt := object()] = batch
            jobs = [plain_work(ticket.work) for ticket in batch]
            connection.send(receipt, self._heading | {"jobs": jobs})

    def _receive(self, batch: list[Ticket], reply: dict[str, Any] | Exception) -> None:
        if isinstance(reply, WorkersKilledError) and not batch[0].second_try:
            for ticket in reversed(batch):
                ticket.second_try = True
                self._queue.appendleft(ticket)
        elif isinstance(reply, WorkersKilledError):
            _fail(batch, "the workers that were given this run kept dying")
        elif isinstance(reply, Exception):
            _fail(batch, f"the cluster could not run the script: {reply!r:.300}")
        elif "refusal" in reply:
            _fail(batch, f"the worker at {reply['worker']} ran nothing: {reply['refusal']}")
        else:
            source = Source.THIS_BUILD if reply["fingerprint"] == self._fingerprint else Source.ANOTHER_BUILD
            results = list(zip(batch, reply["executions"], strict=True))
            self._queue.extendleft(ticket for ticket, fields in reversed(results) if fields is None)
            for ticket, fields in results:
                if fields is not None:
                    ticket.deliver(execution_from(fields, source))

    def _reason_to_give_up(self, connection: Connection) -> str:
        now = time.monotonic()
        if connection.failure:
            return connection.failure
        if now - connection.last_staffed > _NO_WORKER_SECONDS:
            return f"the scheduler at {self._address} has shown no worker for {_NO_WORKER_SECONDS} s"
        if now - self._last_news > self._longest_silence:
            return f"the workers of {self._address} have finished nothing for {self._longest_silence:.0f} s"
        return ""

    def _give_up(self) -> None:
        tickets = [*(ticket for batch in self._sent.values() for ticket in batch), *self._queue]
        self._sent.clear()
        self._queue.clear()
        _fail(tickets, self._failure)


def _fail(tickets: list[Ticket], cause: str) -> None:
    for ticket in tickets:
        ticket.deliver(fault(cause))
