"""Choosing the pool, and the runner of tasks, for a command's options."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from failuremap.pools.delegation import TaskRunner
from failuremap.pools.in_process import InProcess
from failuremap.pools.local_pool import LocalPool, usable_cores
from failuremap.pools.pool import Pool
from failuremap.pools.widening import Widening
from failuremap.sandbox.backend import Sandbox


class Pools:
    """Bad options are refused at once, before a report has begun.

    Dask and the cache are imported only if they are asked for.
    """

    def __init__(self, sandbox: Sandbox, cache: str | None, scheduler: str | None) -> None:
        self._sandbox, self._scheduler = sandbox, scheduler
        self._cache = cache and os.path.abspath(cache)
        if scheduler is not None:
            from failuremap.pools.cluster import check_address

            check_address(scheduler)
        if cache:
            from failuremap.pools.cache import make_folder

            make_folder(cache)

    def new_pool(self) -> Pool:
        if self._scheduler is None:
            return self._with_the_cache()(LocalPool(self._sandbox))
        from failuremap.pools.cluster import ClusterPool

        return self._with_the_cache()(ClusterPool(self._sandbox, self._scheduler))

    def new_runner(self) -> TaskRunner:
        """A cluster's workers cannot reach the cache, so with both, tasks stay here and only runs travel."""
        if self._scheduler is not None and not self._cache:
            from failuremap.pools.cluster import ClusterWorkers
            from failuremap.pools.on_workers import OnWorkers

            return OnWorkers(ClusterWorkers(self._sandbox, self._scheduler))
        cores = usable_cores()
        jobs = self._sandbox.options.jobs or cores
        # An engine's runs cost so much more than judging them that one process keeps up.
        if self._scheduler or min(jobs, cores) == 1 or not self._sandbox.capabilities.uses_the_kernel:
            return InProcess(self.new_pool())
        return Widening(partial(_local_pool, self._sandbox, self._with_the_cache()), min(jobs, cores), jobs)

    def _with_the_cache(self) -> Callable[[Pool], Pool]:
        if not self._cache:
            return _unchanged
        return partial(_cached, self._cache, self._sandbox.fingerprint(), os.urandom(8))


def _local_pool(sandbox: Sandbox, wrapped: Callable[[Pool], Pool], jobs: int) -> Pool:
    return wrapped(LocalPool(sandbox, jobs))


def _unchanged(pool: Pool) -> Pool:
    return pool


def _cached(folder: str, fingerprint: str, writer: bytes, pool: Pool) -> Pool:
    from failuremap.pools.cache import CachingPool, Store

    return CachingPool(pool, Store(folder, writer), fingerprint)
