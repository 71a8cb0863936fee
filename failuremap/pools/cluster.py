"""The workers of a Dask cluster, and a pool that has them run work for steps that are driven here."""

from __future__ import annotations

import asyncio
import logging
import queue
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from failuremap.errors import InputError
from failuremap.pools.cluster_worker import Request, terms_of
from failuremap.pools.delegation import Task
from failuremap.pools.on_workers import Lost, OnWorkers
from failuremap.pools.steps import executions_of
from failuremap.pools.worker_shift import Report
from failuremap.sandbox.backend import Deliver, Sandbox
from failuremap.sandbox.jobs import Job, Pair, Work

_CONNECT_SECONDS = 20
_CLOSE_SECONDS = 3
_CENSUS_INTERVAL = 0.5
_USUAL_BATCH = 8
_BATCHES_PER_THREAD = 2  # one runs while the other travels
_NO_WORKER_SECONDS = 60
_SILENT_SECONDS = 360  # by then Dask has dropped a frozen worker
_TIMEOUTS_PER_BATCH = 250  # the longest task makes an exam, with hidden tests
_TICK = 0.1

_Reply = tuple[Any, ...] | str | Exception  # the fields of a report, or a refusal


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


class ClusterWorkers:
    """Nothing runs in the local `sandbox`: it is what the workers must match."""

    batch_seconds = 1.0  # a batch costs the client and the scheduler some milliseconds
    least_batch = 1

    def __init__(self, sandbox: Sandbox, address: str) -> None:
        self.failure = ""
        options = asdict(sandbox.options) | {"jobs": 1, "runner": str(sandbox.options.runner)}
        self._request = Request(
            terms=terms_of(sandbox), build=sandbox.fingerprint(), options=options, batch=b""
        )
        self._longest_silence = _SILENT_SECONDS + _TIMEOUTS_PER_BATCH * sandbox.options.timeout
        self._address = address
        self._connection: Connection | None = None  # made on first need
        self._batches_out = 0
        self._last_news = 0.0

    @property
    def count(self) -> int:
        return max(1, self._connection.threads if self._connection else 0)

    def room(self, batch_size: int) -> int:
        return _BATCHES_PER_THREAD * self.count - self._batches_out

    def send(self, numbers: list[int], batch: bytes) -> None:
        if not self._batches_out:
            self._last_news = time.monotonic()
        self._batches_out += 1
        self._connection = self._connection or Connection(self._address)
        self._connection.send(numbers, self._request | {"batch": batch})

    def receive(self) -> Report | Lost | None:
        assert self._connection
        try:
            numbers, reply = self._connection.answers.get(timeout=_TICK)
        except queue.Empty:
            self.failure = self._reason_to_give_up(self._connection)
            return None
        self._batches_out -= 1
        self._last_news = time.monotonic()
        if isinstance(reply, WorkersKilledError):
            return Lost(numbers)
        if isinstance(reply, Exception):
            return Lost(numbers, f"the cluster could not run the script: {reply!r:.300}")
        return Lost(numbers, reply) if isinstance(reply, str) else Report(*reply)

    def wake(self) -> None:
        """`receive` returns within a tick in any case."""

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _reason_to_give_up(self, connection: Connection) -> str:
        now = time.monotonic()
        if connection.failure:
            return connection.failure
        if now - connection.last_staffed > _NO_WORKER_SECONDS:
            return f"the scheduler at {self._address} has shown no worker for {_NO_WORKER_SECONDS} s"
        if now - self._last_news > self._longest_silence:
            return f"the workers of {self._address} have finished nothing for {self._longest_silence:.0f} s"
        return ""


class ClusterPool:
    """Sends each piece of work as a task of its own."""

    def __init__(self, sandbox: Sandbox, address: str) -> None:
        self._workers = ClusterWorkers(sandbox, address)
        self._runner = OnWorkers(self._workers)

    @property
    def width(self) -> int:
        return self._workers.count * _BATCHES_PER_THREAD * _USUAL_BATCH

    @property
    def appetite(self) -> int:
        return max(self.width, self._runner.appetite)

    def submit(self, work: Work, deliver: Deliver) -> None:
        self._runner.delegate(
            Task(executions_of, ([work],), _size_of(work), True), lambda runs: deliver(*runs)
        )

    def withdraw(self, works: Sequence[Work]) -> bool:
        return False

    def wait(self) -> None:
        self._runner.wait()

    def wake(self) -> None:
        self._runner.wake()

    def close(self) -> None:
        self._runner.close()


def _size_of(work: Work) -> int:
    if isinstance(work, Job):
        return len(work.source) + len(work.companion)
    if isinstance(work, Pair):
        return _size_of(work.lead) + _size_of(work.partner)
    return _size_of(work.partner) + sum(len(item) for sent, due in work.rounds for item in (*sent, *due))


class Connection:
    """Sends requests. `answers` gets each one's receipt, with the worker's reply or an exception.

    It lives in a thread of its own, so that the caller never blocks on a scheduler that has fallen silent.
    """

    def __init__(self, address: str) -> None:
        self.answers: queue.SimpleQueue[tuple[list[int], _Reply]] = queue.SimpleQueue()
        self.threads = 0
        self.last_staffed = time.monotonic()
        self.failure = ""
        self._address = address
        self._requests: asyncio.Queue[tuple[list[int], Request]] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)
        self._session = self._loop.create_task(self._converse())
        self._thread = threading.Thread(target=self._turn_the_loop, name="fmap-dask", daemon=True)
        self._thread.start()

    def send(self, receipt: list[int], request: Request) -> None:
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

    async def _ask(self, client: Any, receipt: list[int], request: Request) -> None:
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


def _remote_function(request: Request) -> Callable[[], _Reply]:
    """The function that a worker runs for a request.

    It is a closure, which is pickled by value, so the scheduler needs no fmap and a worker without it can say
    so.
    """

    def run() -> _Reply:
        from distributed import get_worker

        try:
            from failuremap.pools.cluster_worker import serve

            reply = serve(request)
        except Exception as error:
            reply = f"it cannot run this version of fmap's jobs: {error!r}"
        return (
            f"the worker at {get_worker().address} ran nothing: {reply}" if isinstance(reply, str) else reply
        )

    return run
