"""The one verifier: records in, rows out, in the same order."""

from __future__ import annotations

import copy
import os
import re
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby

from failuremap.corpus.loader import entry_in, unparsed
from failuremap.errors import InputError, SandboxError
from failuremap.pools import steps
from failuremap.pools.in_process import InProcess
from failuremap.pools.pool import CountingPool
from failuremap.pools.pool_choice import Pools
from failuremap.record.record import Record, Rejected
from failuremap.sandbox import choice
from failuremap.sandbox.jobs import Execution, Job
from failuremap.sandbox.options import RECORDED, Runner, RunOptions
from failuremap.verifying.procedure import Procedure
from failuremap.verifying.row_stream import Item, RowStream
from failuremap.verifying.rows import Report, Row, Summary

_MINOR_VERSION = re.compile(r"3\.(9|[1-9][0-9])(?![0-9])")
_ONE_SEED = (
    "{} has one fixed hash seed, so repeated runs could not check "
    "whether a script depends on the order of a set"
)
_RECORDED_ELSEWHERE = (
    "scripts are recorded in {}, by {} {}, so it could not be checked that they "
    "print the same elsewhere; verify the record on Linux before you publish it"
)
_DEFAULT = RunOptions()
_One = str | os.PathLike[str] | Record | Rejected
Records = _One | Iterable[_One]
Progress = Callable[[str, int, int], None]  # the phase, its runs that have ended, and those asked for so far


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
    rows = tuple(verifier.rows(_items_of(records)))
    return Report(verifier.environment, rows, reduce(Summary.including, rows, Summary()))


def entries_of(records: Records) -> Iterator[Record | Rejected]:
    return map(entry_in, _items_of(records))


def _items_of(records: Records) -> Iterator[Item]:
    for item in [records] if isinstance(records, str | os.PathLike | Record | Rejected) else records:
        yield from [item] if isinstance(item, Record | Rejected) else unparsed([os.fspath(item)], None)


class Verifier:
    """Verifies records. Creating it raises `SandboxError` where scripts cannot be confined.

    Each call of `rows` has servers of its own. Repeated runs are meant to be fresh, so they skip the cache.
    `by_record` allows `--python recorded`, for a caller that uses only `rows` and `for_record`.
    """

    def __init__(
        self,
        options: RunOptions,
        *,
        repeat: int = 1,
        strict: bool = False,
        cache: str | None = None,
        scheduler: str | None = None,
        by_record: bool = False,
    ) -> None:
        if not isinstance(repeat, int) or repeat < 1:
            raise InputError(f"repeat must be at least 1, not {repeat!r}")
        self._is_by_record = options.python == RECORDED
        if self._is_by_record and not by_record:
            raise InputError(
                f"--python {RECORDED} is for verify, site, rerecord and gate without --audit; "
                "here, name one interpreter"
            )
        self.sandbox = choice.prepare(replace(options, python=None) if self._is_by_record else options)
        self._another = partial(Verifier, repeat=repeat, strict=strict, cache=cache, scheduler=scheduler)
        self._by_program: dict[tuple[str, tuple[str, ...]], Verifier] = {}
        pools = Pools(self.sandbox, cache if repeat == 1 else None, scheduler)
        self.new_pool, self.new_runner = pools.new_pool, pools.new_runner
        self.strict = strict
        self.environment = self.sandbox.environment
        self._capabilities = capabilities = self.sandbox.capabilities
        runner = Runner(self.environment.runner)
        self.procedure = Procedure(runner, capabilities, repeat, strict, self.environment.python)
        if repeat > 1 and not capabilities.can_set_hash_seed:
            choice.tell_once(_ONE_SEED.format(capabilities.name))

    @property
    def reference_runner(self) -> Runner:
        """The runner by which a recording is made."""
        return self._capabilities.reference_runner

    def execute(self, sources: Sequence[bytes]) -> list[Execution]:
        """One run of each by the reference runner, for a recording to be made of it."""
        capabilities, version = self._capabilities, self.environment.python
        if not capabilities.can_refute:
            choice.tell_once(_RECORDED_ELSEWHERE.format(capabilities.name, capabilities.python, version))
        with closing(self.new_pool()) as pool:
            return steps.run(
                pool, steps.executions_of([Job(source, self.reference_runner) for source in sources])
            )

    def for_record(self, record: Record) -> Verifier:
        """This verifier, or under `--python recorded` the one for the record's `python3.N` on PATH."""
        return self.for_the_version_of(record) if self._is_by_record else self

    def for_the_version_of(self, record: Record, further: tuple[str, ...] = ()) -> Verifier:
        """The verifier for the record's `python3.N`, on PATH or in the `further` folders, or this one."""
        version = _MINOR_VERSION.match(record.get("provenance", "python") or "")
        if not version or not self._capabilities.can_choose_python:
            return self
        if (key := (f"python3.{version[1]}", further)) not in self._by_program:
            self._by_program[key] = self._running(*key)
        return self._by_program[key]

    def _running(self, name: str, further: tuple[str, ...]) -> Verifier:
        """A verifier for the first working program of this name, or else this one.

        A relative folder on PATH is skipped, since it could be the corpus's own. A version manager's shim may
        not work.
        """
        for folder in filter(os.path.isabs, (*os.get_exec_path(), *further)):
            if program := shutil.which(name, path=folder):
                with suppress(SandboxError):
                    return self._another(replace(self.sandbox.options, python=program))
        return self

    def rows(self, entries: Iterable[Item]) -> Generator[Row, None, None]:
        """Yield each entry's verdict, in input order.

        Under `--python recorded`, one interpreter runs at a time, so that `jobs` holds. Each keeps its
        servers.
        """
        first_claims: dict[str, str] = {}
        with ExitStack() as stack:
            runners = {self: stack.enter_context(closing(self.new_runner()))}
            items = map(entry_in, entries) if self._is_by_record else entries
            turns = groupby(items, lambda item: self.for_record(item) if isinstance(item, Record) else self)
            for verifier, turn in turns:
                if verifier not in runners:
                    runners[verifier] = stack.enter_context(closing(verifier.new_runner()))
                for row in RowStream(runners[verifier], verifier.procedure, first_claims).rows(turn):
                    yield replace(row, python=verifier.environment.python) if self._is_by_record else row


def in_phase(phase: str, verifier: Verifier, progress: Progress) -> Verifier:
    """The same verifier, whose runs are told to `progress` under this name."""
    telling = copy.copy(verifier)
    telling.new_pool = lambda: CountingPool(verifier.new_pool(), partial(progress, phase))
    telling.new_runner = lambda: InProcess(telling.new_pool())
    return telling
