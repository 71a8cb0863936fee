"""A pool that runs only the jobs whose executions are not on record."""

from __future__ import annotations

import hashlib
from functools import partial

from failuremap.model.execution import Ending, Execution, Job, Source, Work
from failuremap.runner.pool import Deliver, Pool
from failuremap.runner.store import Store


class CachingPool:
    def __init__(self, pool: Pool, store: Store, fingerprint: str) -> None:
        self._pool = pool
        self._store = store
        self._fingerprint = fingerprint

    @property
    def width(self) -> int:
        return self._pool.width

    @property
    def appetite(self) -> int:
        return self._pool.appetite

    def submit(self, job: Work, deliver: Deliver) -> None:
        if not isinstance(job, Job):
            self._pool.submit(job, deliver)
            return
        key = hashlib.sha256(
            f"{self._fingerprint} {job.runner} {job.hash_seed}\n".encode() + job.source
        ).digest()
        if (execution := self._store.get(key)) is not None:
            deliver(execution)
        else:
            self._pool.submit(job, partial(self._keep, key, deliver))

    def wait(self) -> None:
        self._pool.wait()

    def wake(self) -> None:
        self._pool.wake()

    def close(self) -> None:
        try:
            self._pool.close()
        finally:
            self._store.close()

    def _keep(self, key: bytes, deliver: Deliver, execution: Execution) -> None:
        """A timeout, a signal or a limit may have been the machine's doing, so only an exit is kept."""
        if (
            execution.ending is Ending.EXITED
            and not execution.doubt
            and execution.source is Source.THIS_BUILD
        ):
            self._store.put(key, execution)
        deliver(execution)
