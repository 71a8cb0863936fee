"""The grade of one repair, and the score of a model's samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from failuremap.record.record import Observation, Record

GRADE_REPORT_VERSION = 1


class GradeStatus(StrEnum):
    GRADED = "graded"
    UNGRADABLE = "ungradable"  # because of the record
    ERROR = "error"  # because of the machine


class Failure(StrEnum):
    NO_CODE = "no-code"
    SYNTAX = "syntax"
    LOAD = "load"
    RAISED = "raised"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    ONLY_INSIDE = "only-inside"


class Basis(StrEnum):
    """What `solved` rests on, from the strongest to the weakest."""

    EXTRA = "extra"
    REFERENCE = "reference"
    VARIANTS = "variants"
    RECORDED = "recorded"


PUBLIC_BASES = (Basis.VARIANTS, Basis.RECORDED)


@dataclass(frozen=True, slots=True)
class FaultyVariant:
    """A variant that `fixed` does not pass. It still `counts` for repairs if `fixed` only met a limit."""

    n: int
    reason: str
    counts: bool

    def __str__(self) -> str:
        verdict = "repairs are still held to it" if self.counts else "it is held against no repair"
        return f"with N = {self.n}, {self.reason}; {verdict}"


@dataclass(frozen=True, slots=True)
class VariantResult:
    """How a repair did on one variant.

    `n` is None for a script that has no `N`. There is a `reason` unless it passed.
    """

    n: int | None
    reason: str
    observations: tuple[Observation, ...] = ()
    failure: Failure | None = None
    checks_passed: int = 0
    checks_total: int = 0
    feedback: str = ""
    prints: str = ""
    traceback: str = ""

    @property
    def passed(self) -> bool:
        return not self.reason


@dataclass(frozen=True, slots=True)
class Grade:
    """The grade of one repair. `passed_variants` and `passed_extra` are None where they do not apply.

    `solved` is the strictest grade that its task has. `basis` is None if the record could not be calibrated.
    `credit` is the partial reward, and is worked out only for a caller who asks for that.

    A `trusted` repair ran only in the script. `reason` may quote an expected value. `feedback` never does.
    """

    task_id: str
    status: GradeStatus
    passed: bool
    passed_variants: bool | None
    reason: str
    trusted: bool = False
    fresh: bool = False
    recorded: VariantResult | None = None
    variants: tuple[VariantResult, ...] = ()
    failure: Failure | None = None
    checks_passed: int = 0
    checks_total: int = 0
    code: str | None = None
    feedback: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    passed_extra: bool | None = None
    solved: bool = False
    basis: Basis | None = None
    oracle_fault: str = ""
    credit: float = 0.0


@dataclass(frozen=True, slots=True)
class Tried:
    """What `fmap try` shows. `record` is None unless the repair ran."""

    grade: Grade
    record: Record | None
    faulty: tuple[FaultyVariant, ...]


@dataclass(frozen=True, slots=True)
class Sample:
    line: int
    task_id: str
    reply: str | None
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class FailedRequest:
    """A line of a batch's output that holds no reply, through no fault of the model's."""

    line: int
    custom_id: str
    reason: str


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


Figures = Mapping[str, float | None]


@dataclass(frozen=True, slots=True)
class Score:
    """A model's score. No figure counts a task that is `left_out` (by status, with why) or `unsampled`.

    An `unjudged` task has a sample that met a fault of the machine. That counts as failed: were the task left
    out, a repair could raise the score by overloading the machine.
    """

    samples: list[tuple[int, Grade]]  # each with its line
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
        return dict(Counter(grade.failure for _, grade in self.samples if grade.failure).most_common())

    @property
    def on_public_checks(self) -> list[str]:
        """The tasks that a repair could solve with a table of the answers in the record."""
        return [task.task_id for task in self.tasks if task.basis in PUBLIC_BASES]

    @property
    def oracle_faults(self) -> dict[str, str]:
        return {grade.task_id: grade.oracle_fault for _, grade in self.samples if grade.oracle_fault}

    @property
    def errors(self) -> dict[str, str]:
        return {**self.left_out[GradeStatus.ERROR], **self.unjudged}
