"""How two scores differ on the tasks that both have, and whether that may be noise."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from failuremap.model.errors import InputError
from failuremap.model.scores import Estimate, Metric, ScoreDifference, ScoreReport
from failuremap.rules.grading.estimates import clustered_error, pass_at

_TAIL = 0.025  # on each side of a 95% interval
_ROUNDING = 1e-12


class Paired(NamedTuple):
    """One task's figure in each report. `draws` is its smaller count of samples, divided by k."""

    cluster: str
    a: float
    b: float
    draws: int


def metric_in(text: str) -> Metric:
    """Parse `--metric`: a grade, such as `passed_variants`, or a figure, such as `pass_variants@5`."""
    match = re.fullmatch(r"pass(?:ed)?(|_variants|_extra)(?:@([1-9][0-9]{0,5}))?", text)
    if not match:
        raise InputError(f"--metric is pass@K, pass_variants@K or pass_extra@K; not {text!r:.60}")
    return Metric(f"passed{match[1]}", int(match[2] or 1))


def compared(a: ScoreReport, b: ScoreReport, metric: Metric) -> ScoreDifference:
    """Compare two scores on the tasks that both have. Categories and clusters are taken from A."""
    shared = [name for name in a.tasks if name in b.tasks]
    if not shared:
        raise InputError(f"{a.path} and {b.path} have no task in common")
    pairs = _pairs(a, b, shared, metric)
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
        without_metric=[name for name in shared if name not in pairs],
        unjudged=[name for name in pairs if name in a.unjudged or name in b.unjudged],
        trusted=[name for name in pairs if name in a.trusted or name in b.trusted],
    )


def _pairs(a: ScoreReport, b: ScoreReport, shared: Sequence[str], metric: Metric) -> dict[str, Paired]:
    in_a, in_b = (_figures(report, shared, metric) for report in (a, b))
    pairs = {
        name: Paired(
            a.tasks[name].cluster,
            in_a[name],
            in_b[name],
            min(a.tasks[name].samples, b.tasks[name].samples) // metric.k,
        )
        for name in in_a
        if name in in_b
    }
    if not pairs:
        lacking = " or ".join(item.path for item, own in ((a, in_a), (b, in_b)) if not own or (in_a and in_b))
        remedy = "with --extra" if metric.grade == "passed_extra" else "without --no-variants"
        raise InputError(f"no shared task has {metric.grade} in {lacking}; score again {remedy}")
    return pairs


def _figures(report: ScoreReport, names: Sequence[str], metric: Metric) -> dict[str, float]:
    """Each task's pass@k.

    A task with fewer than k samples is an error, since omitting it would bias the result.
    """
    figures = {}
    for task in (report.tasks[name] for name in names):
        if (passed := getattr(task, metric.grade)) is None:
            continue
        if task.samples < metric.k:
            raise InputError(
                f"{report.path}: {metric} needs {metric.k} samples of each task, "
                f"but {task.task_id} has {task.samples}"
            )
        figures[task.task_id] = pass_at(metric.k, task.samples, passed)
    return figures


def estimate(pairs: Sequence[Paired]) -> Estimate:
    differences = [pair.b - pair.a for pair in pairs]
    difference, clusters = fmean(differences), [pair.cluster for pair in pairs]
    error = clustered_error(differences, clusters)
    interval = None if error is None else _interval(difference, error, pairs)
    return Estimate(
        len(pairs),
        len(set(clusters)),
        fmean(pair.a for pair in pairs),
        fmean(pair.b for pair in pairs),
        difference,
        error,
        interval,
        may_be_noise=interval is None or interval[0] <= 0 <= interval[1],
    )


def _interval(difference: float, error: float, pairs: Sequence[Paired]) -> tuple[float, float]:
    """Student's interval, with two guards for where it is known to be too narrow.

    A few large clusters outweigh many small ones, so the degrees of freedom come from Kish's effective number
    of clusters. Also, the standard error misses outcomes too rare to have been drawn, so the interval is
    widened to allow for the largest share of them that this many trials could have missed.
    """
    sizes = Counter(pair.cluster for pair in pairs).values()
    effective_clusters = len(pairs) ** 2 // sum(size**2 for size in sizes)
    margin = students_t(max(1, effective_clusters - 1)) * error
    # Where all clusters agree, nothing shows that the samples within one are independent.
    trials = sum(pair.draws for pair in pairs) if error > _ROUNDING else len(sizes)
    missed = 1 - math.pow(_TAIL, 1 / trials)
    low = difference - max(margin, missed * (1 + difference))
    high = difference + max(margin, missed * (1 - difference))
    return max(-1.0, low), min(1.0, high)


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
