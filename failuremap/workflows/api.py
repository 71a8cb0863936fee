"""`failuremap.verify`: the verifier, for a program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import reduce

from failuremap.corpus.loader import load
from failuremap.model.options import RunOptions
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Report, Summary
from failuremap.workflows.verify import Verifier

_DEFAULT = RunOptions()
_One = str | os.PathLike[str] | Record | Rejected
Records = _One | Iterable[_One]


def entries_of(records: Records) -> Iterator[Record | Rejected]:
    for item in [records] if isinstance(records, str | os.PathLike | Record | Rejected) else records:
        yield from [item] if isinstance(item, Record | Rejected) else load(item)


def verify(
    records: Records,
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
    verifier = Verifier(
        options,
        repeat=repeat,
        strict=strict,
        cache=os.fspath(cache) if cache else None,
        scheduler=scheduler,
        by_record=True,
    )
    rows = tuple(verifier.rows(entries_of(records)))
    return Report(verifier.environment, rows, reduce(Summary.including, rows, Summary()))
