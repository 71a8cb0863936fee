"""Choosing the pool for a command's options."""

from __future__ import annotations

from collections.abc import Callable

from failuremap.runner.pool import Pool
from failuremap.runner.sandboxes import AnySandbox, fingerprint


def pool_maker(sandbox: AnySandbox, cache: str | None, scheduler: str | None) -> Callable[[], Pool]:
    """Return a function that makes the pool. Bad options are refused now, before a report has begun.

    Dask and the cache are imported only if they are asked for.
    """
    if scheduler is not None:
        from failuremap.runner.cluster.connection import check_address

        check_address(scheduler)
    if cache:
        from failuremap.runner.store import make_folder

        make_folder(cache)
        return lambda: _cached(sandbox, cache, scheduler)
    return lambda: _uncached(sandbox, scheduler)


def _uncached(sandbox: AnySandbox, scheduler: str | None) -> Pool:
    if scheduler is not None:
        from failuremap.runner.cluster.pool import ClusterPool

        return ClusterPool(sandbox, scheduler)
    from failuremap.runner.local import LocalPool

    return LocalPool(sandbox)


def _cached(sandbox: AnySandbox, folder: str, scheduler: str | None) -> Pool:
    from failuremap.runner.cache import CachingPool
    from failuremap.runner.store import Store

    context = fingerprint(sandbox)
    return CachingPool(_uncached(sandbox, scheduler), Store(folder), context)
