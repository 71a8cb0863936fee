"""The connection to a Dask scheduler.

It lives in a thread of its own, so that the caller never blocks on a scheduler that has stopped answering.
"""

from __future__ import annotations

import asyncio
import logging
import queue
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from failuremap.model.errors import InputError

_CONNECT_SECONDS = 20
_CLOSE_SECONDS = 3
_CENSUS_INTERVAL = 0.5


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


class Connection:
    """Sends requests. `answers` gets each one's receipt, with the worker's reply or an exception."""

    def __init__(self, address: str) -> None:
        self.answers: queue.SimpleQueue[tuple[object, dict[str, Any] | Exception]] = queue.SimpleQueue()
        self.threads = 0
        self.last_staffed = time.monotonic()
        self.failure = ""
        self._address = address
        self._requests: asyncio.Queue[tuple[object, dict[str, Any]]] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)
        self._session = self._loop.create_task(self._converse())
        self._thread = threading.Thread(target=self._turn_the_loop, name="fmap-dask", daemon=True)
        self._thread.start()

    def send(self, receipt: object, request: dict[str, Any]) -> None:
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

    async def _ask(self, client: Any, receipt: object, request: dict[str, Any]) -> None:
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


def _remote_function(request: dict[str, Any]) -> Callable[[], Any]:
    """The function that a worker runs for a request.

    It is a closure, which is pickled by value, so the scheduler needs no fmap and a worker without it can say
    so.
    """

    def run() -> object:
        from distributed import get_worker

        try:
            from failuremap.runner.cluster.worker import serve

            reply = serve(request)
        except Exception as error:
            reply = {"refusal": f"it cannot run this version of fmap's jobs: {error!r}"}
        return reply | {"worker": get_worker().address}

    return run
