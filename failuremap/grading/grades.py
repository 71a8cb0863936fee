"""The grade of one repair."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from failuremap.record.record import Observation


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
