"""Choosing the pool for a command's options."""

from __future__ import annotations

from collections.abc import Callable

from failuremap.pools.pool import Pool
from failuremap.sandbox.backend import Sandbox


def pool_maker(sandbox: Sandbox, cache: str | None, scheduler: str | None) -> Callable[[], Pool]:
    """Return a function that makes the pool. Bad options are refused now, before a report has begun.

    Dask and the cache are imported only if they are asked for.
    """
    if scheduler is not None:
        from failuremap.pools.cluster import check_address

        check_address(scheduler)
    if cache:
        from failuremap.pools.cache import make_folder

        make_folder(cache)
        return lambda: _cached(sandbox, cache, scheduler)
    return lambda: _uncached(sandbox, scheduler)


def _uncached(sandbox: Sandbox, scheduler: str | None) -> Pool:
    if scheduler is not None:
        from failuremap.pools.cluster import ClusterPool

        return ClusterPool(sandbox, scheduler)
    from failuremap.pools.local_pool import LocalPool

    return LocalPool(sandbox)


def _cached(sandbox: Sandbox, folder: str, scheduler: str | None) -> Pool:
    from failuremap.pools.cache import CachingPool, Store

    fingerprint = sandbox.fingerprint()
    return CachingPool(_uncached(sandbox, scheduler), Store(folder), fingerprint)
