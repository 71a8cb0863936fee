"""Reading the JSON report of `fmap score` back."""

from __future__ import annotations

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from failuremap.model.errors import InputError
from failuremap.model.grade import GRADE_REPORT_VERSION, GradeStatus, TaskScore
from failuremap.model.scores import ScoreReport
from failuremap.model.values import allow_long_integers, brief

_WANTED = "expected a report of `fmap score --format json`"
_UNKNOWN_KIND = "unrecorded"  # the first reports had no kinds of failure
_MOST_SAMPLES = 10**9


def read_score_report(path: str) -> ScoreReport:
    match _json_in(path):
        case {"report_version": int(version), "samples": list(samples), "tasks": list(rows)}:
            if version != GRADE_REPORT_VERSION:
                raise InputError(
                    f"{path}: report_version is {brief(version)}, but this fmap reads {GRADE_REPORT_VERSION}"
                )
        case _:
            raise InputError(f"{path}: {_WANTED}, with its report_version, samples and tasks")
    tasks: dict[str, TaskScore] = {}
    for position, row in enumerate(rows):
        task = _task(row, f"{path}: /tasks/{position}")
        if tasks.setdefault(task.task_id, task) is not task:
            raise InputError(f"{path}: /tasks/{position}: the task {brief(task.task_id)} appears twice")
    failures: dict[str, Counter[str]] = defaultdict(Counter)
    for position, sample in enumerate(samples):
        match sample:
            case {"task_id": str(name), "failure": str(kind)}:
                failures[name][kind] += 1
            case {"task_id": str(name), "status": GradeStatus.ERROR}:
                failures[name][GradeStatus.ERROR] += 1
            case {"task_id": str(name), "passed": False} | {"task_id": str(name), "passed_variants": False}:
                failures[name][_UNKNOWN_KIND] += 1
            case {"task_id": str()}:
                pass
            case _:
                raise InputError(f"{path}: /samples/{position}: expected a sample, with a task_id")
    unjudged = frozenset(name for name, kinds in failures.items() if GradeStatus.ERROR in kinds)
    trusted = frozenset(sample["task_id"] for sample in samples if sample.get("trusted"))
    return ScoreReport(path, tasks, failures, unjudged, trusted)


def _json_in(path: str) -> Any:
    allow_long_integers()
    try:
        return json.loads(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {_WANTED}, but it is not one JSON value: {error}") from None


def _task(row: Any, place: str) -> TaskScore:
    match row:
        case {
            "task_id": str(name),
            "category": str(category),
            "cluster": str(cluster),
            "samples": int(samples),
            "passed": int(passed),
        } if 1 <= samples <= _MOST_SAMPLES:
            variants, extra = row.get("passed_variants"), row.get("passed_extra")
            counts = (count for count in (passed, variants, extra) if count is not None)
            if all(isinstance(count, int) and 0 <= count <= samples for count in counts):
                return TaskScore(name, category, cluster, samples, passed, variants, extra)
    raise InputError(
        f"{place}: expected a task, with its task_id, category and cluster, and no more passes than samples"
    )
