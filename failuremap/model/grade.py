"""What became of a repair, and of a model's many."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.record import Observation, Record

GRADE_REPORT_VERSION = 1


class GradeStatus(StrEnum):
    GRADED = "graded"
    UNGRADABLE = "ungradable"  # the record's doing
    ERROR = "error"  # the machine's


@dataclass(frozen=True, slots=True)
class VariantResult:
    """`n` is None for a script that has no `N`. There is a `reason` unless it passed."""

    n: int | None
    reason: str
    observations: tuple[Observation, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.reason


@dataclass(frozen=True, slots=True)
class Grade:
    """`passed_variants` is None if they were not asked for. A `trusted` repair ran in the script."""

    task_id: str
    status: GradeStatus
    passed: bool
    passed_variants: bool | None
    reason: str
    trusted: bool = False
    fresh: bool = False
    recorded: VariantResult | None = None
    variants: tuple[VariantResult, ...] = ()


@dataclass(frozen=True, slots=True)
class Tried:
    """There is a `record` only if the repair ran."""

    grade: Grade
    record: Record | None

    @property
    def succeeded(self) -> bool:
        return bool(self.grade.passed_variants)


@dataclass(frozen=True, slots=True)
class Sample:
    line: int
    task_id: str
    reply: str | None


@dataclass(frozen=True, slots=True)
class TaskScore:
    task_id: str
    category: str
    cluster: str
    samples: int
    passed: int
    passed_variants: int | None


Figures = Mapping[str, float | None]


@dataclass(frozen=True, slots=True)
class Score:
    """Tasks that are `left_out`, by status and with the reason, or `unsampled`, are in no figure.

    An `unjudged` task has a sample that met a fault of the machine. That counts as failed: were the task left
    out, a repair could raise the score by overloading the machine.
    """

    samples: list[tuple[Sample, Grade]]
    tasks: list[TaskScore]
    figures: Figures
    by_category: Mapping[str, Figures]
    too_few_samples: Mapping[int, list[str]]
    left_out: Mapping[GradeStatus, Mapping[str, str]]
    unjudged: Mapping[str, str]
    trusted: list[str]
    unsampled: list[str]

    @property
    def errors(self) -> dict[str, str]:
        return {**self.left_out[GradeStatus.ERROR], **self.unjudged}
