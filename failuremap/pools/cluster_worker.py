"""What a Dask worker's thread does with a batch of jobs. Only built-in values travel."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from failuremap.errors import FailureMapError
from failuremap.pools.local_pool import LocalPool
from failuremap.pools.plain_values import Batch, Plain, Results, plain_execution, size_of, work_from
from failuremap.sandbox import choice
from failuremap.sandbox.jobs import Execution, Work
from failuremap.sandbox.options import RunOptions
from failuremap.sizes import MIB

# Past either, jobs that have not started go back to the client, which shares them out again.
_BATCH_SECONDS = 2
_BATCH_OUTPUT = 4 * MIB
_IDLE_SECONDS = 30


class _Station:
    """A local pool for one thread at a time. It is kept between batches, and closed when left idle."""

    def __init__(self, options: RunOptions) -> None:
        sandbox = choice.prepare(options)
        self.options = options
        self.terms = sandbox.terms()
        self.fingerprint = sandbox.fingerprint()
        self.pool = LocalPool(sandbox)
        self.retirement: threading.Timer | None = None


_lock = threading.Lock()
_idle: list[_Station] = []


def serve(request: Batch) -> Results | str:
    """Run a batch, or say why this worker refuses it."""
    try:
        with _station(RunOptions(**request["options"], jobs=1)) as station:
            for name, theirs in request["terms"].items():
                if (ours := station.terms.get(name)) != theirs:
                    return f"its {name} is {ours}, but the client's is {theirs}"
            jobs = list(map(work_from, request["jobs"]))
            return {"fingerprint": station.fingerprint, "executions": _run(station.pool, jobs)}
    except FailureMapError as error:
        return str(error)


def _run(pool: LocalPool, jobs: list[Work]) -> list[Plain | None]:
    results: list[Plain | None] = [None] * len(jobs)
    outstanding, output = len(jobs), 0

    def receive(position: int, run: Execution) -> None:
        nonlocal outstanding, output
        results[position] = plain_execution(run)
        outstanding -= 1
        output += size_of(results[position])

    deadline = time.monotonic() + _BATCH_SECONDS
    for position, job in enumerate(jobs):
        pool.submit(job, partial(receive, position))
    while outstanding:
        pool.wait()
        if output > _BATCH_OUTPUT or time.monotonic() > deadline:
            outstanding -= pool.withdraw_unstarted()
    return results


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
