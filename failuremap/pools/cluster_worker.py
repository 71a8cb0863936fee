"""What a Dask worker's thread does with a batch of tasks. Only built-in values pass the scheduler."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, TypedDict

from failuremap.errors import FailureMapError
from failuremap.pools.local_pool import LocalPool
from failuremap.pools.pool import WrappedPool
from failuremap.pools.worker_shift import Shift
from failuremap.sandbox import choice
from failuremap.sandbox.backend import Deliver, Sandbox, code_digest
from failuremap.sandbox.jobs import Source, Work
from failuremap.sandbox.options import RunOptions
from failuremap.sizes import MIB

# Past either, tasks that have not started go back to the client, which shares them out again.
_BATCH_SECONDS = 2
_BATCH_OUTPUT = 4 * MIB
_IDLE_SECONDS = 30


class Request(TypedDict):
    terms: dict[str, str]
    build: str  # the fingerprint of the client's sandbox
    options: dict[str, Any]
    batch: bytes


def terms_of(sandbox: Sandbox) -> dict[str, str]:
    """What a worker must have in common with its client. It judges too, so that is all of our code."""
    return sandbox.terms() | {"code for judging": _package_digest()}


@cache
def _package_digest() -> str:
    return code_digest((".",))


class _OfAnotherBuild(WrappedPool):
    """Marks executions, so that the client's cache does not keep them as its own."""

    def submit(self, work: Work, deliver: Deliver) -> None:
        super().submit(work, lambda run: deliver(replace(run, source=Source.ANOTHER_BUILD)))


class _Station:
    """A local pool for one thread at a time. It is kept between batches, and closed when left idle."""

    def __init__(self, options: RunOptions) -> None:
        sandbox = choice.prepare(options)
        self.options = options
        self.terms = terms_of(sandbox)
        self.fingerprint = sandbox.fingerprint()
        self.pool = LocalPool(sandbox)
        self.retirement: threading.Timer | None = None


_lock = threading.Lock()
_idle: list[_Station] = []


def serve(request: Request) -> tuple[Any, ...] | str:
    """The fields of the report on a batch, or why this worker refuses it."""
    try:
        with _station(RunOptions(**request["options"])) as station:
            for name, theirs in request["terms"].items():
                if (ours := station.terms.get(name)) != theirs:
                    return f"its {name} is {ours}, but the client's is {theirs}"
            is_the_same = station.fingerprint == request["build"]
            shift = Shift(station.pool if is_the_same else _OfAnotherBuild(station.pool))
            shift.take(request["batch"])
            while shift.held:
                shift.work()
                shift.hand_back(0 if shift.bytes_to_report > _BATCH_OUTPUT else _BATCH_SECONDS)
            return tuple(shift.report())
    except FailureMapError as error:
        return str(error)


@contextmanager
def _station(options: RunOptions) -> Iterator[_Station]:
    with _lock:
        station = next((station for station in reversed(_idle) if station.options == options), None)
        if station is not None and station.retirement is not None:
            _idle.remove(station)
            station.retirement.cancel()
    station = station or _Station(options)
    try:
        yield station
    except BaseException:
        station.pool.close()
        raise
    station.retirement = threading.Timer(_IDLE_SECONDS, _retire, [station])
    station.retirement.daemon = True
    with _lock:
        _idle.append(station)
        station.retirement.start()


def _retire(station: _Station) -> None:
    with _lock:
        if station not in _idle:
            return
        _idle.remove(station)
    station.pool.close()
