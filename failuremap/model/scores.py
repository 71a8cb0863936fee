"""Stored scores, and how two of them differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from failuremap.model.grade import TaskScore

COMPARE_REPORT_VERSION = 1
FEWEST_CLUSTERS = 6  # five coins all fall alike more than 5% of the time


@dataclass(frozen=True, slots=True)
class ScoreReport:
    """What a comparison needs of a report of `fmap score`. `failures` counts each task's samples by kind."""

    path: str
    tasks: Mapping[str, TaskScore]
    failures: Mapping[str, Counter[str]]
    unjudged: frozenset[str]
    trusted: frozenset[str]


@dataclass(frozen=True, slots=True)
class Metric:
    """pass@k, from the samples that have `grade`: `solved`, `passed`, `passed_variants` or `passed_extra`."""

    grade: str
    k: int

    @property
    def rests_on_hidden_tests(self) -> bool:
        return self.grade in ("solved", "passed_extra")

    def __str__(self) -> str:
        return f"{self.grade.replace('passed', 'pass')}@{self.k}"


@dataclass(frozen=True, slots=True)
class Estimate:
    """The means of A and B over the same tasks, and B minus A. One cluster gives no error or interval."""

    tasks: int
    clusters: int
    a: float
    b: float
    difference: float
    stderr: float | None
    interval: tuple[float, float] | None
    p_value: float
    may_be_noise: bool


@dataclass(frozen=True, slots=True)
class ScoreDifference:
    """The tasks of the lists from `only_in_a` to `different_tests` are in no figure."""

    paths: tuple[str, str]
    metric: Metric
    overall: Estimate
    by_category: Mapping[str, Estimate]
    gained: list[str]
    lost: list[str]
    samples: tuple[int, int]
    failures: Mapping[str, tuple[int, int]]
    only_in_a: list[str]
    only_in_b: list[str]
    different_record: list[str]
    without_metric: list[str]
    different_tests: list[str]
    without_digests: list[str]
    unjudged: list[str]
    trusted: list[str]
