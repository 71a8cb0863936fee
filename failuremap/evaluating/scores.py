"""The score of a model's samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from failuremap.evaluating.samples import FailedRequest
from failuremap.grading.grades import PUBLIC_BASES, Failure, FaultyVariant, Grade, GradeStatus

GRADE_REPORT_VERSION = 1
Figures = Mapping[str, float | None]


class GradedSample(NamedTuple):
    path: str
    line: int
    grade: Grade


@dataclass(frozen=True, slots=True)
class TaskScore:
    """One task's counts. A report that an earlier `fmap` stored has None from `solved` on.

    `record_digest` covers the record, and `tests_digest` whatever else decides `solved`.
    """

    task_id: str
    category: str
    cluster: str
    samples: int
    passed: int
    passed_variants: int | None
    passed_extra: int | None
    solved: int | None = None
    basis: str | None = None
    record_digest: str | None = None
    tests_digest: str | None = None


@dataclass(frozen=True, slots=True)
class Score:
    """A model's score. No figure counts a task that is `left_out` (by status, with why) or `unsampled`.

    An `unjudged` task has a sample that met a fault of the machine. That counts as failed: were the task left
    out, a repair could raise the score by overloading the machine.
    """

    samples: list[GradedSample]
    tasks: list[TaskScore]
    figures: Figures
    by_category: Mapping[str, Figures]
    too_few_samples: Mapping[int, list[str]]
    left_out: Mapping[GradeStatus, Mapping[str, str]]
    unjudged: Mapping[str, str]
    trusted: list[str]
    unsampled: list[str]
    faulty: Mapping[str, tuple[FaultyVariant, ...]]
    has_extra: bool
    failed_requests: list[FailedRequest]

    @property
    def failures(self) -> dict[Failure, int]:
        """How many samples fail in each way, the commonest first."""
        return dict(Counter(grade.failure for *_, grade in self.samples if grade.failure).most_common())

    @property
    def on_public_checks(self) -> list[str]:
        """The tasks that a repair could solve with a table of the answers in the record."""
        return [task.task_id for task in self.tasks if task.basis in PUBLIC_BASES]

    @property
    def oracle_faults(self) -> dict[str, str]:
        return {grade.task_id: grade.oracle_fault for *_, grade in self.samples if grade.oracle_fault}

    @property
    def errors(self) -> dict[str, str]:
        return {**self.left_out[GradeStatus.ERROR], **self.unjudged}
