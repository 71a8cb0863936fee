"""`failuremap.Grader`: the engine, for a program."""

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
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated
from failuremap.workflows.grading.engine import Engine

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
        self._engine = Engine(options, variants=variants, trust_repairs=trust_repairs)
        self._calibrations: dict[str, Calibration | Uncalibrated] = {}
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
            if new := list(
                dict.fromkeys(task_id for task_id, _ in batch if self._needs_calibrating(task_id))
            ):
                self._calibrations.update(
                    zip(new, self._engine.calibrations([self._entries[name] for name in new]), strict=True)
                )
            return self._engine.grades(
                (task_id, reply, self._calibrations[task_id]) for task_id, reply in batch
            )

    def close(self) -> None:
        with self._lock:
            self._engine.close()

    def _needs_calibrating(self, task_id: str) -> bool:
        """A fault of the machine may have passed."""
        calibration = self._calibrations.get(task_id)
        return calibration is None or (
            isinstance(calibration, Uncalibrated) and calibration.status is GradeStatus.ERROR
        )
