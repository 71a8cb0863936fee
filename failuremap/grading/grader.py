"""`failuremap.Grader`: grading as an object that a program holds, and that its threads share."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar, cast

from failuremap.corpus.loader import size_of
from failuremap.errors import InputError
from failuremap.grading.exam_making import WORTH_OF_AN_EXAM, ExamMaker, ExamRules, met_a_fault, packed
from failuremap.grading.exams import PackedExam
from failuremap.grading.grades import Grade
from failuremap.grading.hidden.stored_tests import read_extra
from failuremap.grading.oracles import Oracles
from failuremap.grading.repair_grading import grading, second_tries
from failuremap.pools.delegation import Plan, Task, result_of
from failuremap.pools.dispatcher import Dispatcher
from failuremap.pools.steps import Steps, together
from failuremap.record.record import Record, Rejected
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Records, Verifier, entries_of
from failuremap.writing.escaping import inert

_DEFAULT = RunOptions()
_Result = TypeVar("_Result")
Repair = tuple[str, str | None] | tuple[str, str | None, Mapping[str, Any]]


class _ExamKey(NamedTuple):
    task_id: str
    is_practice: bool
    for_credit: bool


class Grader:
    """Grades repairs of these records, with servers that stay warm until it is closed or dropped.

    The options are `fmap score`'s. Any thread may call `grade`, and callers share the cores. A copy, made by
    `fork` or `pickle`, starts servers of its own.
    """

    def __init__(
        self,
        records: Records,
        *,
        jobs: int | None = None,
        python: str | os.PathLike[str] | None = None,
        timeout: float = _DEFAULT.timeout,
        memory: int = _DEFAULT.memory,
        runner: str = _DEFAULT.runner,
        allow_unconfined: bool = False,
        variants: bool = True,
        trust_repairs: bool = False,
        extra: str | os.PathLike[str] | None = None,
        oracles: str | os.PathLike[str] | None = None,
        seed: int = 0,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        if type(seed) is not int:
            raise InputError(f"seed must be a whole number, not {seed!r}")
        options = RunOptions(
            jobs=jobs,
            python=os.fspath(python) if python else None,
            timeout=timeout,
            memory=memory,
            runner=runner,
            allow_unconfined=allow_unconfined,
        )
        entries: dict[str | None, Record | Rejected] = {}
        for entry in entries_of(records):
            entries.setdefault(entry.id, entry)
        tests = read_extra(None if extra is None else os.fspath(extra), entries)
        finder = Oracles(None if oracles is None else os.fspath(oracles))
        for line in finder.unmatched_in_words(entries):
            logging.getLogger("failuremap").warning("%s", inert(line))
        rules = {"variants": variants, "trust_repairs": trust_repairs, "extra": tests, "oracles": finder}
        self.__setstate__((entries, options, cache and os.path.abspath(cache), rules | {"seed": seed}))
        self._exam_maker.rules.refuse_foreign_tests(entries.values())

    def __getstate__(self) -> tuple[Any, ...]:
        return self._settings

    def __setstate__(self, settings: tuple[Any, ...]) -> None:
        self._settings = settings
        self._entries, options, cache, rules = settings
        self._exam_maker = ExamMaker(Verifier(options, cache=cache), **rules)
        self._exams: dict[_ExamKey, PackedExam] = {}
        self._finalizer: weakref.finalize[[], Grader] | None = None
        self._start_afresh()
        _GRADERS.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, repairs: Iterable[Repair]) -> list[Grade]:
        """A grade for each record's id and reply, in order. An unknown id raises `InputError`.

        A third item, if there is one, becomes the grade's `fields`.
        """
        batch = [(task_id, reply, fields) for task_id, reply, *fields in repairs]
        for _, reply, _ in batch:
            if not isinstance(reply, str | None):
                raise InputError(f"a reply is text or None, not {type(reply).__name__}")
        grades = self.grade_chats([(task_id, [reply or ""]) for task_id, reply, _ in batch])
        return [
            replace(grade, fields=dict(*fields)) for grade, (*_, fields) in zip(grades, batch, strict=True)
        ]

    def grade_chats(
        self, chats: Sequence[tuple[str, Sequence[str]]], *, partial: bool = False, practice: bool = False
    ) -> list[Grade]:
        """As `grade`, for all that the model said in each chat. `practice` is on the recorded checks.

        This is for `Reward` and `run_checks`, and is not public.
        """
        for task_id, _ in chats:
            if not isinstance(task_id, str) or task_id not in self._entries:
                raise InputError(f"no record has the id {task_id!r}")
        positions = defaultdict(list)
        for position, (task_id, _) in enumerate(chats):
            positions[_ExamKey(task_id, practice, partial)].append(position)
        with self._in_use() as dispatcher:
            dispatcher.expect(len(chats) + WORTH_OF_AN_EXAM * len(positions.keys() - self._exams.keys()))
            exams = self._calibrated([*positions], dispatcher)
            plans = (
                grading(key.task_id, [chats[position][1] for position in own], exams[key], partial=partial)
                for key, own in positions.items()
            )
            grades: dict[int, Grade] = {}
            for key, first in zip(positions, _carried_out(together(plans), dispatcher), strict=True):
                last = _carried_out(second_tries(first, exams[key], partial=partial), dispatcher, alone=True)
                grades.update(zip(positions[key], last, strict=True))
        return [grades[position] for position in range(len(chats))]

    def close(self) -> None:
        """Stop the servers, once the calls of `grade` that are under way have returned."""
        with self._turn:
            self._turn.wait_for(lambda: not self._callers)
            if self._finalizer:
                self._finalizer()

    def _start_afresh(self) -> None:
        """Forget the servers, the dispatcher's thread and the lock.

        After a fork, they are all the parent's.
        """
        if self._finalizer:
            self._finalizer.detach()
        self._turn = threading.Condition()
        self._callers = 0
        self._dispatcher: Dispatcher | None = None
        self._calibrating: dict[_ExamKey, Future[PackedExam]] = {}

    @contextmanager
    def _in_use(self) -> Iterator[Dispatcher]:
        with self._turn:
            if self._dispatcher is None or self._dispatcher.has_stopped:
                self._dispatcher, self._calibrating = Dispatcher(self._exam_maker.new_runner()), {}
                self._finalizer = weakref.finalize(self, self._dispatcher.close)
            dispatcher = self._dispatcher
            self._callers += 1
        try:
            yield dispatcher
        finally:
            with self._turn:
                self._callers -= 1
                self._turn.notify_all()

    def _calibrated(self, keys: Sequence[_ExamKey], dispatcher: Dispatcher) -> dict[_ExamKey, PackedExam]:
        """Each exam, made on first use.

        Callers who ask at the same time wait for the same one.
        """
        with self._turn:
            found = {key: self._exams[key] for key in keys if key in self._exams}
            new = [key for key in keys if key not in found and key not in self._calibrating]
            self._calibrating.update(zip(new, dispatcher.submit(map(self._making, new)), strict=True))
            awaited = {key: self._calibrating[key] for key in keys if key not in found}
        for key, future in awaited.items():
            found[key] = future.result()
            if met_a_fault(found[key]):  # another caller's reply may have provoked it
                found[key] = _carried_out(result_of(self._making(key)), dispatcher, alone=True)
            with self._turn:
                self._calibrating.pop(key, None)
                if not met_a_fault(found[key]):  # a fault may pass, so it is not remembered
                    self._exams[key] = found[key]
        return found

    def _making(self, key: _ExamKey) -> Task:
        entry = self._entries[key.task_id]
        rules = replace(self._exam_maker.rules.only_for(key.task_id), for_credit=key.for_credit)
        return Task(_exam, (rules, entry, key.is_practice), size_of(entry))


def _exam(rules: ExamRules, entry: Record | Rejected, is_practice: bool) -> Steps[PackedExam]:
    return packed((yield from (rules.practice_for if is_practice else rules.exam_for)(entry)))


def _carried_out(plan: Plan[_Result], dispatcher: Dispatcher, *, alone: bool = False) -> _Result:
    results: Any = None
    while True:
        try:
            tasks = plan.send(results)
        except StopIteration as end:
            return cast(_Result, end.value)
        results = _results(dispatcher.submit(tasks, alone=alone))


def _results(futures: Sequence[Future[_Result]]) -> list[_Result]:
    """Wait for the results. If the caller is interrupted, what has not started is cancelled."""
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _after_a_fork() -> None:
    for grader in _GRADERS:
        grader._start_afresh()


_GRADERS: weakref.WeakSet[Grader] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_a_fork)
