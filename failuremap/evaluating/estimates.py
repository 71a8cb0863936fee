"""The statistics of a score: pass@k, its standard error, and Fisher's sign-flip test."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from failuremap.evaluating.scores import Figures, TaskScore
from failuremap.record.record import Record

_FINEST_FRACTION = 10_000
_STEPS_IN_A_DEVIATION = 4096  # finer totals are rounded to this, which bounds the work
_FARTHEST = 8  # deviations; by Hoeffding's inequality, less than 1e-13 of the sums lie beyond
_NEGLIGIBLE = 1e-18
_PRECISION = 2.0**-36  # a share of 2**n ways is a binary fraction, so this rounding makes it exact


def cluster_of(record: Record) -> str:
    """The name of the record's cluster: the tasks that tend to pass or fail together."""
    return str(record.get("evaluation_group") or record.get("family") or record.id)


def pass_at(k: int, samples: int, passed: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold one that passed. It is unbiased."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def clustered_error(values: Sequence[float], clusters: Sequence[str]) -> float | None:
    """The standard error of the mean, where only whole clusters are independent."""
    mean = math.fsum(values) / len(values)
    residuals: dict[str, float] = defaultdict(float)
    for value, cluster in zip(values, clusters, strict=True):
        residuals[cluster] += value - mean
    if (count := len(residuals)) < 2:
        return None
    return math.sqrt(count / (count - 1) * math.fsum(total**2 for total in residuals.values())) / len(values)


def figures(tasks: Sequence[TaskScore], ks: Sequence[int], *, has_extra: bool) -> Figures:
    """pass@k and its standard error for each grade and k. `pass_extra` counts only tasks with extra tests."""
    found: dict[str, float | None] = {"tasks": len(tasks), "samples": sum(task.samples for task in tasks)}
    counts = {
        "solved": [(task, task.solved) for task in tasks if task.solved is not None],
        "pass": [(task, task.passed) for task in tasks],
        "pass_variants": [(task, task.passed_variants) for task in tasks if task.passed_variants is not None],
    }
    if has_extra:
        counts["pass_extra"] = [(task, task.passed_extra) for task in tasks if task.passed_extra is not None]
        found["tasks_with_extra"] = len(counts["pass_extra"])
    for k in ks:
        for name, passes in counts.items():
            found[f"{name}@{k}"], found[f"{name}@{k}_stderr"] = _estimate(k, passes)
    return found


def _estimate(k: int, passes: Sequence[tuple[TaskScore, int]]) -> tuple[float | None, float | None]:
    """The mean pass@k and its standard error.

    Both are None if any task has fewer than k samples, since leaving it out would bias the figure.
    """
    if not passes or any(task.samples < k for task, _ in passes):
        return None, None
    values = [pass_at(k, task.samples, count) for task, count in passes]
    return math.fsum(values) / len(values), clustered_error(values, [task.cluster for task, _ in passes])


def p_value(totals: Iterable[float]) -> float:
    """The share of all ways to give the totals signs whose sum is at least as far from 0 as theirs.

    A way reaches a positive sum just if the totals that it flips add up to 0 or less. So raising a total, or
    adding one that is not negative, can only lower the share.
    """
    counts = _in_whole_steps(Counter(totals))
    seen, reach = abs(sum(total * count for total, count in counts.items())), _FARTHEST * _deviation(counts)
    if not seen:
        return 1.0
    if seen > reach:
        return 0.0
    # A discrete Fourier transform counts the sums that are nearer to 0, without listing the 2**n ways.
    period, nearer = (seen + math.ceil(reach)) | 1, 2 * seen - 1
    commonest_first = counts.most_common()
    terms = [float(nearer)]
    for frequency in range(1, period // 2 + 1):
        angle = math.pi * frequency / period
        term = 2 * math.sin(nearer * angle) / math.sin(angle)
        for total, count in commonest_first:
            if abs(term := term * math.cos(2 * angle * total) ** count) < _NEGLIGIBLE:
                break
        terms.append(term)
    return max(0.0, round((1 - math.fsum(terms) / period) / _PRECISION) * _PRECISION)


def _in_whole_steps(counts: Counter[float]) -> Counter[int]:
    """The totals as multiples of one step, so that thirds which cancel are seen to cancel."""
    fractions = {total: Fraction(total).limit_denominator(_FINEST_FRACTION) for total in counts}
    step = Fraction(
        math.gcd(*(item.numerator for item in fractions.values())),
        math.lcm(*(item.denominator for item in fractions.values())),
    )
    step = max(step, Fraction(_deviation(counts) / _STEPS_IN_A_DEVIATION))
    whole = Counter[int]()
    for total, fraction in fractions.items():
        if fraction:
            whole[round(fraction / step) or (1 if fraction > 0 else -1)] += counts[total]
    return whole


def _deviation(counts: Counter[int] | Counter[float]) -> float:
    """The standard deviation of the sum, under random signs."""
    return math.sqrt(sum(total**2 * count for total, count in counts.items()))
