"""Worker processes on this machine. Each has a pool of its own, and ends when its socket closes."""

from __future__ import annotations

import pickle
import select
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from failuremap.pools.local_worker import BATCH_SECONDS
from failuremap.pools.on_workers import Lost
from failuremap.pools.worker_shift import Report
from failuremap.pools.worker_start import start_worker
from failuremap.sandbox.backend import Bell
from failuremap.sandbox.choice import tell_once
from failuremap.sandbox.server import wire

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool


class _Worker:
    """Raises `OSError` if its process cannot be started."""

    def __init__(self, new_pool: Callable[[], Pool]) -> None:
        self.new_pool = new_pool
        self.held: dict[int, None] = {}
        self.is_behind = False  # it has handed tasks back, and has not finished those that it kept
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.socket.setblocking(True)  # whatever the program's default timeout is
            theirs.setblocking(True)
            try:
                self._wait = start_worker(theirs.fileno())
            except OSError:
                self.socket.close()
                raise
        self.send(pickle.dumps(new_pool))

    def send(self, content: bytes) -> None:
        with suppress(ConnectionError):  # a dead worker is noticed when its socket is read
            self.socket.sendall(wire.frame(content))

    def receive(self) -> bytes | None:
        """The next message, or None if the worker has died."""
        with suppress(SystemExit, ConnectionError):
            return wire.receive(self.socket.fileno())
        return None

    def stop(self) -> None:
        with suppress(OSError):  # closing is not enough: a fork of the calling program may hold a copy
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.stop()
        self.socket.close()
        self._wait()


class LocalWorkers:
    """`count` workers that run `jobs` scripts at once between them. Raises `OSError` unless all start."""

    batch_seconds = BATCH_SECONDS

    def __init__(self, new_pool: Callable[[int], Pool], count: int, jobs: int) -> None:
        self.failure = ""
        self.least_batch = -(-jobs // count)
        self._workers: dict[int, _Worker] = {}
        self._poll = select.poll()
        self._ready: list[int] = []
        self._bell = Bell()
        self._poll.register(self._bell, select.POLLIN)
        try:
            for index in range(count):
                self._add(partial(new_pool, len(range(index, jobs, count))))
            if any(worker.receive() is None for worker in self._workers.values()):
                raise OSError("a worker ended as it started; FMAP_DEBUG=1 shows why")
        except BaseException:
            self.close()
            raise

    @property
    def count(self) -> int:
        return len(self._workers)

    def room(self, batch_size: int) -> int:
        loads = [len(worker.held) for worker in self._workers.values() if not worker.is_behind]
        return sum((not load) + (load <= batch_size) for load in loads)

    def send(self, numbers: list[int], batch: bytes) -> None:
        worker = min(self._workers.values(), key=lambda item: (item.is_behind, len(item.held)))
        worker.held |= dict.fromkeys(numbers)
        worker.send(batch)

    def receive(self) -> Report | Lost | None:
        self._ready = self._ready or [descriptor for descriptor, _ in self._poll.poll()]
        if (worker := self._workers.get(self._ready.pop())) is None:
            self._bell.silence()
            return None
        if (message := worker.receive()) is None:
            self._replace(worker)
            return Lost([*worker.held])
        return self._read(worker, message) if message else None

    def wake(self) -> None:
        self._bell.ring()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        with closing(self._bell):
            while self._workers:
                self._workers.popitem()[1].close()

    def _add(self, new_pool: Callable[[], Pool]) -> None:
        worker = _Worker(new_pool)
        self._workers[worker.socket.fileno()] = worker
        self._poll.register(worker.socket, select.POLLIN)

    def _replace(self, worker: _Worker) -> None:
        self._poll.unregister(worker.socket)
        self._workers.pop(worker.socket.fileno()).close()
        try:
            self._add(worker.new_pool)
        except OSError as error:
            self.failure = "" if self._workers else f"no worker could be started: {error}"

    def _read(self, worker: _Worker, message: bytes) -> Report:
        sent: tuple[Report, list[str]] = pickle.loads(message)
        report, warnings = sent
        for warning in warnings:
            tell_once(warning.removeprefix("fmap: "))
        for number in (*report.concluded, *report.handed_back):
            del worker.held[number]
        worker.is_behind = bool(report.handed_back) and len(worker.held) >= self.least_batch
        return report
