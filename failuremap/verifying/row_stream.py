"""Rows in the order of their records, however those are shared out. Only here are ids compared."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from failuremap.corpus.loader import entry_in, size_of
from failuremap.corpus.pieces import Gap, Piece
from failuremap.corpus.pointer_lines import place_of_id
from failuremap.pools.delegation import Task, TaskRunner
from failuremap.pools.steps import Steps
from failuremap.record.findings import Code, Finding
from failuremap.record.record import Record, Rejected
from failuremap.sizes import MIB
from failuremap.verifying.procedure import Procedure
from failuremap.verifying.rows import Row, Status

Item = Piece | Gap | Record | Rejected
_Judged = tuple[Row, int | None, int | None]  # with the line and column of its id
# How far reading may get ahead: in text, and of a slow record that holds up the rows after it.
_TEXT_AHEAD = 64 * MIB
_ROWS_AHEAD = 10_000
_APPETITES_AHEAD = 20


def _judged(procedure: Procedure, item: Item) -> Steps[_Judged]:
    entry = entry_in(item)
    row = yield from procedure.row(entry)
    if isinstance(entry, Rejected):
        return row, entry.id_line or entry.origin.line, None
    return row, *place_of_id(entry.text, entry.origin.line, entry.origin.column)


class RowStream:
    """The records that have been read and whose rows have not been given out yet."""

    def __init__(self, runner: TaskRunner, procedure: Procedure, first_claims: dict[str, str]) -> None:
        self._runner = runner
        self._procedure = procedure
        self._first_claims = first_claims
        self._admitted = self._given = 0
        self._open_text = 0
        self._judged: dict[int, _Judged] = {}

    def rows(self, items: Iterable[Item]) -> Iterator[Row]:
        appetite = self._runner.appetite
        for item in items:
            self._admit(item)
            while self._is_full(appetite):
                self._runner.wait()
                appetite = self._runner.appetite
                yield from self._due_rows()
        while self._given < self._admitted:
            self._runner.wait()
            yield from self._due_rows()

    def _is_full(self, appetite: int) -> bool:
        return (
            self._admitted - self._given - len(self._judged) >= appetite
            or self._open_text > _TEXT_AHEAD
            or len(self._judged) > max(_ROWS_AHEAD, _APPETITES_AHEAD * appetite)
        )

    def _admit(self, item: Item) -> None:
        size = size_of(item)
        self._runner.expect(1)
        task = Task(_judged, (self._procedure, item), size, starts_early=True)
        self._runner.delegate(task, partial(self._conclude, self._admitted, size))
        self._admitted += 1
        self._open_text += size

    def _conclude(self, position: int, size: int, judged: _Judged) -> None:
        self._open_text -= size
        self._judged[position] = judged

    def _due_rows(self) -> Iterator[Row]:
        while self._given in self._judged:
            self._given += 1
            yield self._with_its_id_claimed(*self._judged.pop(self._given - 1))

    def _with_its_id_claimed(self, row: Row, line: int | None, column: int | None) -> Row:
        if row.id is None:
            return row
        if (first := self._first_claims.get(row.id)) is None:
            self._first_claims[row.id] = str(row.origin)
            return row
        message = f"this id is already used by {first}"
        taken = Finding(Code.DUPLICATE_ID, message, "/id", line=line, column=column)
        return replace(row, status=Status.FAILED, findings=(taken, *row.findings))
