"""A pool that answers from the cache where it can, and runs the rest."""

from __future__ import annotations

import hashlib
import marshal
from dataclasses import replace
from functools import partial

from failuremap.model.execution import Ending, Execution, Job, Source, Work
from failuremap.runner.plain import plain_work
from failuremap.runner.pool import Deliver, Pool, WrappedPool
from failuremap.runner.store import Store

_NO_SHARING = 2  # the last version of marshal whose bytes do not depend on which objects are shared
_SIDES = (b"own", b"repair")


class CachingPool(WrappedPool):
    def __init__(self, inner: Pool, store: Store, fingerprint: str) -> None:
        super().__init__(inner)
        self._store = store
        self._fingerprint = fingerprint

    def submit(self, work: Work, deliver: Deliver) -> None:
        """Deliver the cached execution, or else run the work. Each side of a pair has a key of its own."""
        named = marshal.dumps((self._fingerprint, plain_work(work)), _NO_SHARING)
        keys = [hashlib.sha256(named + side).digest() for side in _SIDES[: 1 if isinstance(work, Job) else 2]]
        own, *repair = found = list(map(self._store.get, keys))
        if own and all(found):
            deliver(replace(own, repair=repair[0]) if repair else own)
        else:
            super().submit(work, partial(self._keep, keys, deliver))

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._store.close()

    def _keep(self, keys: list[bytes], deliver: Deliver, execution: Execution) -> None:
        """Deliver an execution, and cache it if it exited.

        A timeout, signal or limit may be the machine's doing.
        """
        runs = [execution, execution.repair] if execution.repair else [execution]
        if all(
            run.ending is Ending.EXITED and not run.doubt and run.source is Source.THIS_BUILD for run in runs
        ):
            for key, run in zip(keys, runs, strict=True):
                self._store.put(key, run)
        deliver(execution)
