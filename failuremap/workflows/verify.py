"""The one verifier: records in, rows out, in the same order."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from failuremap.model.errors import InputError, SandboxError
from failuremap.model.execution import Execution, Job
from failuremap.model.finding import Code, Finding
from failuremap.model.options import MIB, Runner, RunOptions
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Row
from failuremap.workflows import steps
from failuremap.workflows.judging import Procedure

if TYPE_CHECKING:
    from failuremap.runner.pool import Pool
    from failuremap.sandbox.setup import Sandbox

# How far reading may get ahead: in text, and of a slow record that holds up the rows after it.
_TEXT_AHEAD = 32 * MIB
_ROWS_AHEAD = 10_000


def prepare_sandbox(options: RunOptions) -> Sandbox:
    if os.name != "posix":
        raise SandboxError("scripts cannot run on Windows itself: run fmap in WSL2, or in a Linux container")
    from failuremap.sandbox.setup import prepare

    return prepare(options)


class Verifier:
    """Raises `SandboxError` where scripts cannot be confined. Each call of `rows` has servers of its own.

    Repeated runs are meant to be fresh ones, so they leave the cache alone.
    """

    def __init__(
        self,
        options: RunOptions,
        *,
        repeat: int = 1,
        strict: bool = False,
        cache: str | None = None,
        scheduler: str | None = None,
    ) -> None:
        if not isinstance(repeat, int) or repeat < 1:
            raise InputError(f"repeat must be at least 1, not {repeat!r}")
        self.sandbox = prepare_sandbox(options)
        from failuremap.runner.choice import pool_maker

        self.new_pool = pool_maker(self.sandbox, cache if repeat == 1 else None, scheduler)
        self.strict = strict
        self.environment = self.sandbox.environment
        self.procedure = Procedure(Runner(options.runner), repeat, strict, self.environment.python)

    def execute(self, sources: Sequence[bytes]) -> list[Execution]:
        """One run of each by the reference runner, for a recording to be made of it."""
        with closing(self.new_pool()) as pool:
            return steps.run(pool, steps.executions_of([Job(source, Runner.SPAWN) for source in sources]))

    def rows(self, entries: Iterable[Record | Rejected]) -> Generator[Row, None, None]:
        with closing(self.new_pool()) as pool:
            batch = _Batch(pool, self.procedure)
            for entry in entries:
                batch.admit(entry)
                yield from batch.due_rows()
                while batch.is_full:
                    pool.wait()
                    yield from batch.due_rows()
            while not batch.is_empty:
                pool.wait()
                yield from batch.due_rows()


class _Batch:
    """The records that have been read and whose rows have not been given out yet."""

    def __init__(self, pool: Pool, procedure: Procedure) -> None:
        self._pool = pool
        self._procedure = procedure
        self._first_claims: dict[str, str] = {}
        self._admitted = self._given = 0
        self._open_text = 0
        self._rows: dict[int, Row] = {}

    @property
    def is_empty(self) -> bool:
        return self._given == self._admitted

    @property
    def is_full(self) -> bool:
        unjudged = self._admitted - self._given - len(self._rows)
        return (
            unjudged * 2 * self._procedure.repeat >= self._pool.appetite  # a record has two stages or more
            or self._open_text > _TEXT_AHEAD
            or len(self._rows) > _ROWS_AHEAD
        )

    def admit(self, entry: Record | Rejected) -> None:
        position, size = self._admitted, len(entry.text) if isinstance(entry, Record) else 0
        self._admitted += 1
        self._open_text += size
        judging = self._procedure.row(entry, self._claim_id(entry))
        steps.start(self._pool, judging, partial(self._conclude, position, size))

    def due_rows(self) -> Iterable[Row]:
        while self._given in self._rows:
            self._given += 1
            yield self._rows.pop(self._given - 1)

    def _conclude(self, position: int, text_size: int, row: Row) -> None:
        self._open_text -= text_size
        self._rows[position] = row

    def _claim_id(self, entry: Record | Rejected) -> list[Finding]:
        if entry.id is None:
            return []
        if (first := self._first_claims.get(entry.id)) is not None:
            return [Finding(Code.DUPLICATE_ID, f"this id is already used by {first}", "/id")]
        self._first_claims[entry.id] = str(entry.origin)
        return []
