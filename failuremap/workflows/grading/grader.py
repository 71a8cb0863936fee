"""`failuremap.Grader`: the examiner, for a program."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Self

from failuremap.model.errors import InputError
from failuremap.model.grade import Grade, GradeStatus
from failuremap.model.options import RunOptions
from failuremap.model.record import Record, Rejected
from failuremap.workflows.api import Records, entries_of
from failuremap.workflows.grading.exam import Exam, NoExam
from failuremap.workflows.grading.examiner import Examiner

_DEFAULT = RunOptions()


class Grader:
    """Grades repairs of these records, with servers that stay warm until `close`.

    The options are `fmap score`'s. Any thread may call `grade`; batches take turns, and each uses every core.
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
    ) -> None:
        options = RunOptions(
            jobs=jobs,
            python=os.fspath(python) if python else None,
            timeout=timeout,
            memory=memory,
            runner=runner,
            allow_unconfined=allow_unconfined,
        )
        self._entries: dict[str | None, Record | Rejected] = {}
        for entry in entries_of(records):
            self._entries.setdefault(entry.id, entry)
        self._examiner = Examiner(options, variants=variants, trust_repairs=trust_repairs)
        self._exams: dict[str, Exam | NoExam] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, repairs: Iterable[tuple[str, str | None]]) -> list[Grade]:
        """A grade for each pair of a record's id and a reply, in order. An unknown id raises `InputError`."""
        batch = list(repairs)
        for task_id, reply in batch:
            if not isinstance(task_id, str) or task_id not in self._entries:
                raise InputError(f"no record has the id {task_id!r}")
            if not isinstance(reply, str | None):
                raise InputError(f"a reply is text or None, not {type(reply).__name__}")
        with self._lock:
            if new := list(dict.fromkeys(task_id for task_id, _ in batch if self._needs_an_exam(task_id))):
                self._exams.update(
                    zip(new, self._examiner.exams([self._entries[name] for name in new]), strict=True)
                )
            return self._examiner.grades((task_id, reply, self._exams[task_id]) for task_id, reply in batch)

    def close(self) -> None:
        with self._lock:
            self._examiner.close()

    def _needs_an_exam(self, task_id: str) -> bool:
        """A fault of the machine may have passed."""
        exam = self._exams.get(task_id)
        return exam is None or (isinstance(exam, NoExam) and exam.status is GradeStatus.ERROR)
