"""How two scores differ on the tasks that both have, and whether that may be noise."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import NormalDist, fmean
from typing import NamedTuple

from failuremap.errors import InputError
from failuremap.evaluating.estimates import clustered_error, p_value, pass_at
from failuremap.evaluating.scores import TaskScore

COMPARE_REPORT_VERSION = 1
FEWEST_CLUSTERS = 6  # five coins all fall alike more than 5% of the time
_TAIL = 0.025  # on each side of a 95% interval
_MOST_NAMED = 20
_REMEDIES = {
    "solved": "with this fmap",
    "passed_variants": "without --no-variants",
    "passed_extra": "with --extra",
}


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


class Paired(NamedTuple):
    """One task's figure in each report. `draws` is its smaller count of samples, divided by k."""

    cluster: str
    a: float
    b: float
    draws: int


class _Obstacle(Enum):
    """Why a task that both reports have is in no figure."""

    RECORD = "the record differs"
    METRIC = "a report lacks the metric"
    TESTS = "the tests differ"


def metric_in(text: str) -> Metric:
    """Parse `--metric`: a grade, such as `passed_variants`, or a figure, such as `pass_variants@5`."""
    match = re.fullmatch(r"(?:solved|pass(?:ed)?(|_variants|_extra))(?:@([1-9][0-9]{0,5}))?", text)
    if not match:
        raise InputError(f"--metric is solved@K, pass@K, pass_variants@K or pass_extra@K; not {text!r:.60}")
    return Metric("solved" if match[1] is None else f"passed{match[1]}", int(match[2] or 1))


def compared(a: ScoreReport, b: ScoreReport, metric: Metric | None) -> ScoreDifference:
    """Compare two scores on the tasks that are the same in both. Categories and clusters are taken from A.

    With no metric, it is solved@1 if both reports have that, and else pass@1.
    """
    if metric is None:
        have_solved = all(any(task.solved is not None for task in item.tasks.values()) for item in (a, b))
        metric = Metric("solved" if have_solved else "passed", 1)
    shared = {name: (task, b.tasks[name]) for name, task in a.tasks.items() if name in b.tasks}
    if not shared:
        raise InputError(f"{a.path} and {b.path} have no task in common")
    by_obstacle = defaultdict(list)
    for name, tasks in shared.items():
        by_obstacle[_obstacle(*tasks, metric)].append(name)
    if not by_obstacle[None]:
        raise InputError(_why_none_is_left(a, b, by_obstacle, metric))
    pairs = {name: _paired(a, b, name, metric) for name in by_obstacle[None]}
    by_category = defaultdict(list)
    for name, pair in pairs.items():
        by_category[a.tasks[name].category].append(pair)
    samples = [sum(report.tasks[name].samples for name in pairs) for report in (a, b)]
    in_a, in_b = (
        sum((item.failures.get(name, Counter()) for name in pairs), Counter[str]()) for item in (a, b)
    )
    return ScoreDifference(
        (a.path, b.path),
        metric,
        estimate(list(pairs.values())),
        {category: estimate(by_category[category]) for category in sorted(by_category)},
        gained=[name for name, pair in pairs.items() if pair.b > pair.a],
        lost=[name for name, pair in pairs.items() if pair.b < pair.a],
        samples=(samples[0], samples[1]),
        failures={kind: (in_a[kind], in_b[kind]) for kind, _ in (in_a + in_b).most_common()},
        only_in_a=[name for name in a.tasks if name not in b.tasks],
        only_in_b=[name for name in b.tasks if name not in a.tasks],
        different_record=by_obstacle[_Obstacle.RECORD],
        without_metric=by_obstacle[_Obstacle.METRIC],
        different_tests=by_obstacle[_Obstacle.TESTS],
        without_digests=[name for name in pairs if any(task.record_digest is None for task in shared[name])],
        unjudged=[name for name in pairs if name in a.unjudged or name in b.unjudged],
        trusted=[name for name in pairs if name in a.trusted or name in b.trusted],
    )


def _obstacle(a: TaskScore, b: TaskScore, metric: Metric) -> _Obstacle | None:
    if _differ(a.record_digest, b.record_digest):
        return _Obstacle.RECORD
    if getattr(a, metric.grade) is None or getattr(b, metric.grade) is None:
        return _Obstacle.METRIC
    if metric.rests_on_hidden_tests and (
        _differ(a.tests_digest, b.tests_digest) or _differ(a.basis, b.basis)
    ):
        return _Obstacle.TESTS
    return None


def _differ(a: str | None, b: str | None) -> bool:
    """Whether they are known to differ. An older report does not say."""
    return a is not None and b is not None and a != b


def _why_none_is_left(
    a: ScoreReport, b: ScoreReport, by_obstacle: Mapping[_Obstacle | None, Sequence[str]], metric: Metric
) -> str:
    if not (by_obstacle.get(_Obstacle.RECORD) or by_obstacle.get(_Obstacle.TESTS)):
        names = by_obstacle[_Obstacle.METRIC]
        lacking = " or ".join(
            item.path
            for item in (a, b)
            if any(getattr(item.tasks[name], metric.grade) is None for name in names)
        )
        return f"no shared task has {metric.grade} in {lacking}; score again {_REMEDIES[metric.grade]}"
    causes = (
        f"{obstacle.value} for {', '.join(names[:_MOST_NAMED])}{' and more' * (len(names) > _MOST_NAMED)}"
        for obstacle, names in by_obstacle.items()
        if obstacle
    )
    return (
        f"{a.path} and {b.path} have no task left to compare in {metric}: {'; '.join(causes)}. "
        "Score both with the same records and options"
    )


def _paired(a: ScoreReport, b: ScoreReport, name: str, metric: Metric) -> Paired:
    draws = min(a.tasks[name].samples, b.tasks[name].samples) // metric.k
    return Paired(a.tasks[name].cluster, _figure(a, name, metric), _figure(b, name, metric), draws)


def _figure(report: ScoreReport, name: str, metric: Metric) -> float:
    """A task's pass@k. Fewer than k samples are an error, since omitting the task would bias the result."""
    task = report.tasks[name]
    if task.samples < metric.k:
        raise InputError(
            f"{report.path}: {metric} needs {metric.k} samples of each task, but {name} has {task.samples}"
        )
    return pass_at(metric.k, task.samples, getattr(task, metric.grade))


def estimate(pairs: Sequence[Paired]) -> Estimate:
    """The verdict is the sign-flip test's. Student's would count a larger gain against B, as more spread."""
    differences = [pair.b - pair.a for pair in pairs]
    difference, clusters = fmean(differences), [pair.cluster for pair in pairs]
    error, chance = clustered_error(differences, clusters), _chance(pairs, 0)
    may_be_noise = chance > 2 * _TAIL
    interval = None if error is None else _interval(difference, error, pairs)
    if interval and len(set(clusters)) >= FEWEST_CLUSTERS:
        interval = _with_zero(*interval) if may_be_noise else _without_zero(*interval, difference, pairs)
    return Estimate(
        len(pairs),
        len(set(clusters)),
        fmean(pair.a for pair in pairs),
        fmean(pair.b for pair in pairs),
        difference,
        error,
        interval,
        chance,
        may_be_noise,
    )


def _chance(pairs: Sequence[Paired], supposed: float) -> float:
    """The p-value, if the true difference is `supposed`. Only whole clusters are independent."""
    totals: dict[str, float] = defaultdict(float)
    for pair in pairs:
        totals[pair.cluster] += pair.b - pair.a - supposed
    return p_value(totals.values())


def _interval(difference: float, error: float, pairs: Sequence[Paired]) -> tuple[float, float]:
    """Student's interval, with two guards for where it is known to be too narrow.

    A few large clusters outweigh many small ones, so the degrees of freedom come from Kish's effective number
    of clusters. Also, the standard error misses outcomes too rare to have been drawn, so the interval is
    widened to allow for the largest share of them that this many trials could have missed.
    """
    sizes = Counter(pair.cluster for pair in pairs).values()
    effective_clusters = len(pairs) ** 2 // sum(size**2 for size in sizes)
    margin = students_t(max(1, effective_clusters - 1)) * error
    missed = 1 - math.pow(_TAIL, 1 / sum(pair.draws for pair in pairs))
    low = difference - max(margin, missed * (1 + difference))
    high = difference + max(margin, missed * (1 - difference))
    return max(-1.0, low), min(1.0, high)


def _with_zero(low: float, high: float) -> tuple[float, float]:
    return min(low, 0.0), max(high, 0.0)


def _without_zero(low: float, high: float, difference: float, pairs: Sequence[Paired]) -> tuple[float, float]:
    """The interval. If it reaches 0, which the test rules out, it ends at a value that is ruled out too."""
    if not low <= 0 <= high:
        return low, high
    end = difference / 2
    while _chance(pairs, end) > 2 * _TAIL:  # it ends, since the test takes a tiny value for 0
        end /= 2
    return (end, high) if difference > 0 else (low, end)


def students_t(freedom: int) -> float:
    """The 97.5th percentile of Student's t. From 3 degrees of freedom on, a series gives it within 0.2%."""
    if freedom < 3:
        return (12.7062, 4.3027)[freedom - 1]
    z = NormalDist().inv_cdf(1 - _TAIL)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))
