"""`failuremap.verify`: the verifier, for a program."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import reduce

from failuremap.corpus.loader import load
from failuremap.model.options import RunOptions
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Report, Summary
from failuremap.workflows.verify import Verifier

_DEFAULT = RunOptions()


def verify(
    records: str
    | os.PathLike[str]
    | Record
    | Rejected
    | Iterable[str | os.PathLike[str] | Record | Rejected],
    *,
    jobs: int | None = None,
    python: str | os.PathLike[str] | None = None,
    timeout: float = _DEFAULT.timeout,
    memory: int = _DEFAULT.memory,
    runner: str = _DEFAULT.runner,
    allow_unconfined: bool = False,
    repeat: int = 1,
    strict: bool = False,
    cache: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Report:
    """Verify a path, something that `load` gave, or any number of them. The options are `fmap verify`'s.

    Raises `InputError` where that command exits 2, and `SandboxError` where scripts cannot be confined.
    Safe to call from any thread, and from several at once.
    """
    options = RunOptions(
        jobs=jobs,
        python=os.fspath(python) if python else None,
        timeout=timeout,
        memory=memory,
        runner=runner,
        allow_unconfined=allow_unconfined,
    )
    given = [records] if isinstance(records, str | os.PathLike | Record | Rejected) else records
    entries = (
        entry for item in given for entry in ([item] if isinstance(item, Record | Rejected) else load(item))
    )
    verifier = Verifier(
        options, repeat=repeat, strict=strict, cache=os.fspath(cache) if cache else None, scheduler=scheduler
    )
    rows = tuple(verifier.rows(entries))
    return Report(verifier.environment, rows, reduce(Summary.including, rows, Summary()))
