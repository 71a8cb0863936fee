"""pass@k, and how sure it is."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from failuremap.model.grade import Figures, TaskScore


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


def figures(tasks: Sequence[TaskScore], ks: Sequence[int]) -> Figures:
    """Leaving out the tasks with fewer than k samples would bias a figure, so there is then none."""
    found: dict[str, float | None] = {"tasks": len(tasks), "samples": sum(task.samples for task in tasks)}
    for k in ks:
        for name, counts in (
            ("pass", [task.passed for task in tasks]),
            ("pass_variants", [task.passed_variants for task in tasks]),
        ):
            values = [
                pass_at(k, task.samples, count)
                for task, count in zip(tasks, counts, strict=True)
                if count is not None and task.samples >= k
            ]
            is_known = bool(tasks) and len(values) == len(tasks)
            found[f"{name}@{k}"] = math.fsum(values) / len(values) if is_known else None
            found[f"{name}@{k}_stderr"] = (
                clustered_error(values, [task.cluster for task in tasks]) if is_known else None
            )
    return found
