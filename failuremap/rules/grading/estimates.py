"""pass@k and its standard error."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from failuremap.model.grade import Figures, TaskScore
from failuremap.model.record import Record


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
