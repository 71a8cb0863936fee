"""A pool that sends work to a Dask cluster in batches. Each job comes back, if only as a fault."""

from __future__ import annotations

import asyncio
import logging
import math
import queue
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from failuremap.errors import InputError
from failuremap.pools.plain_values import (
    Batch,
    Refusal,
    Results,
    SharedOptions,
    execution_from,
    plain_work,
    size_of,
)
from failuremap.sandbox.backend import Deliver, Sandbox, Ticket
from failuremap.sandbox.jobs import Source, Work
from failuremap.sandbox.limits import fault
from failuremap.sizes import MIB

_CONNECT_SECONDS = 20
_CLOSE_SECONDS = 3
_CENSUS_INTERVAL = 0.5
_USUAL_BATCH, _LARGEST_BATCH = 8, 128
_LARGEST_REQUEST = 2 * MIB
_BATCHES_PER_THREAD = 2  # one runs while the other travels
_NO_WORKER_SECONDS = 60
_SILENT_SECONDS = 360  # by then Dask has dropped a frozen worker
_TIMEOUTS_PER_BATCH = 25  # two runs can be left in a batch, each with a patient second try
_TICK = 0.1

_Reply = Results | Refusal | Exception


class WorkersKilledError(Exception):
    """The scheduler gave up on a task, because the workers that held it kept dying."""


def check_address(address: str) -> None:
    try:
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise InputError("--scheduler needs the extra `dask`: in a checkout, pip install '.[dask]'") from None
    try:
        get_address_host_port(address)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"{address!r} is no scheduler's address, such as tcp://host:8786: {error}") from None


class ClusterPool:
    """A pool of Dask workers. Nothing runs in the local `sandbox`: it is what the workers must match."""

    def __init__(self, sandbox: Sandbox, address: str) -> None:
        options = sandbox.options
        self._options = SharedOptions(
            python=options.python,
            timeout=options.timeout,
            memory=options.memory,
            runner=str(options.runner),
            allow_unconfined=options.allow_unconfined,
        )
        self._terms = sandbox.terms()
        self._fingerprint = sandbox.fingerprint()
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
            connection.send(receipt, Batch(terms=self._terms, options=self._options, jobs=jobs))

    def _receive(self, batch: list[Ticket], reply: _Reply) -> None:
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


class Connection:
    """Sends requests. `answers` gets each one's receipt, with the worker's reply or an exception.

    It lives in a thread of its own, so that the caller never blocks on a scheduler that has fallen silent.
    """

    def __init__(self, address: str) -> None:
        self.answers: queue.SimpleQueue[tuple[object, _Reply]] = queue.SimpleQueue()
        self.threads = 0
        self.last_staffed = time.monotonic()
        self.failure = ""
        self._address = address
        self._requests: asyncio.Queue[tuple[object, Batch]] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)
        self._session = self._loop.create_task(self._converse())
        self._thread = threading.Thread(target=self._turn_the_loop, name="fmap-dask", daemon=True)
        self._thread.start()

    def send(self, receipt: object, request: Batch) -> None:
        with suppress(RuntimeError):  # the loop has closed, and `failure` says why
            self._loop.call_soon_threadsafe(self._requests.put_nowait, (receipt, request))

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._session.cancel)
        self._thread.join(_CLOSE_SECONDS + 1)

    def _turn_the_loop(self) -> None:
        with _quiet(), asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.get_loop().run_until_complete(self._session)
            except (Exception, asyncio.CancelledError) as error:
                self.failure = self.failure or f"the scheduler at {self._address} cannot be used: {error}"

    async def _converse(self) -> None:
        from distributed import Client

        client = Client(self._address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS)
        tasks: set[asyncio.Task[None]] = set()
        try:
            await client
            tasks.add(asyncio.create_task(self._count_threads(client)))
            while True:
                task = asyncio.create_task(self._ask(client, *await self._requests.get()))
                tasks.add(task)
                task.add_done_callback(tasks.discard)
        finally:
            for task in tasks:
                task.cancel()
            with suppress(Exception):
                await asyncio.wait_for(client.close(), _CLOSE_SECONDS)

    async def _count_threads(self, client: Any) -> None:
        while client.status == "running":
            with suppress(Exception):
                self.threads = sum((await client.nthreads()).values())
                if self.threads:
                    self.last_staffed = time.monotonic()
            await asyncio.sleep(_CENSUS_INTERVAL)
        self.failure = f"the connection to the scheduler at {self._address} was lost"

    async def _ask(self, client: Any, receipt: object, request: Batch) -> None:
        from distributed import KilledWorker

        try:
            reply = await client.submit(_remote_function(request), key=f"fmap-{uuid.uuid4().hex}")
        except KilledWorker:
            reply = WorkersKilledError()
        except Exception as error:
            reply = error
        except asyncio.CancelledError:
            reply = ConnectionError("the scheduler dropped the task")
        self.answers.put((receipt, reply))


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's logging, which prints tracebacks for faults that we report as findings."""
    warnings.filterwarnings("ignore", "Sending large graph")
    names = ("distributed", "distributed.client", "tornado.application")
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _remote_function(request: Batch) -> Callable[[], Results | Refusal]:
    """The function that a worker runs for a request.

    It is a closure, which is pickled by value, so the scheduler needs no fmap and a worker without it can say
    so.
    """

    def run() -> Results | Refusal:
        from distributed import get_worker

        try:
            from failuremap.pools.cluster_worker import serve

            reply = serve(request)
        except Exception as error:
            reply = f"it cannot run this version of fmap's jobs: {error!r}"
        return {"worker": get_worker().address, "refusal": reply} if isinstance(reply, str) else reply

    return run
