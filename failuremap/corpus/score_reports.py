"""Reading the JSON report of `fmap score` back. Memory grows with its tasks, and not with its samples."""

from __future__ import annotations

import io
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, cast

from failuremap.corpus.streams.members import Members, UnreadableError
from failuremap.model.errors import InputError
from failuremap.model.grade import GRADE_REPORT_VERSION, GradeStatus, TaskScore
from failuremap.model.scores import ScoreReport
from failuremap.model.values import allow_long_integers, brief

_WANTED = "expected a report of `fmap score --format json`"
_UNKNOWN_KIND = "unrecorded"  # the first reports had no kinds of failure
_MOST_SAMPLES = 10**9
_MOST_TASKS = 1_000_000
_COUNTS = ("passed", "passed_variants", "passed_extra", "solved")
_TEXTS = ("basis", "record_digest", "tests_digest")


def read_score_report(path: str) -> ScoreReport:
    allow_long_integers()
    try:
        with (
            nullcontext(cast(io.BufferedReader, sys.stdin.buffer))
            if path == "-"
            else open(path, "rb") as file
        ):
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "surrogatepass")
            return _report(Members(text), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: {_WANTED}, but it is not text: {error}") from None
    except UnreadableError as error:
        raise InputError(f"{path}: {_WANTED}, but {error}") from None
    except MemoryError:
        raise InputError(f"cannot read {path}: there is not enough memory") from None


def _report(members: Members, path: str) -> ScoreReport:
    version, tasks, samples = None, None, None
    for name in members.names():
        if name == "tasks" and members.is_at_a_list():
            tasks = _tasks(members.items(), path)
        elif name == "samples" and members.is_at_a_list():
            samples = _failures_and_trusted(members.items(), path)
        elif name != "report_version":
            members.value()
        elif (version := members.value()) != GRADE_REPORT_VERSION:
            raise InputError(
                f"{path}: report_version is {brief(version)}, but this fmap reads {GRADE_REPORT_VERSION}"
            )
    if version is None or tasks is None or samples is None:
        raise InputError(f"{path}: {_WANTED}, with its report_version, samples and tasks")
    failures, trusted = samples
    unjudged = frozenset(name for name, kinds in failures.items() if GradeStatus.ERROR in kinds)
    return ScoreReport(path, tasks, failures, unjudged, frozenset(trusted))


def _tasks(rows: Iterable[Any], path: str) -> dict[str, TaskScore]:
    tasks: dict[str, TaskScore] = {}
    for position, row in enumerate(rows):
        task = _task(row, f"{path}: /tasks/{position}")
        if tasks.setdefault(task.task_id, task) is not task:
            raise InputError(f"{path}: /tasks/{position}: the task {brief(task.task_id)} appears twice")
        _refuse_too_many(len(tasks), path)
    return tasks


def _failures_and_trusted(samples: Iterable[Any], path: str) -> tuple[dict[str, Counter[str]], set[str]]:
    failures: dict[str, Counter[str]] = defaultdict(Counter)
    trusted = set()
    for position, sample in enumerate(samples):
        match sample:
            case {"task_id": str(name), "failure": str(kind)}:
                failures[name][kind] += 1
            case {"task_id": str(name), "status": GradeStatus.ERROR}:
                failures[name][GradeStatus.ERROR] += 1
            case {"task_id": str(name), "passed": False} | {"task_id": str(name), "passed_variants": False}:
                failures[name][_UNKNOWN_KIND] += 1
            case {"task_id": str(name)}:
                pass
            case _:
                raise InputError(f"{path}: /samples/{position}: expected a sample, with a task_id")
        if sample.get("trusted"):
            trusted.add(name)
        _refuse_too_many(max(len(failures), len(trusted)), path)
    return failures, trusted


def _refuse_too_many(tasks: int, path: str) -> None:
    if tasks > _MOST_TASKS:
        raise InputError(f"{path}: it has more than {_MOST_TASKS:,} tasks, which is the limit")


def _task(row: Any, place: str) -> TaskScore:
    match row:
        case {
            "task_id": str(name),
            "category": str(category),
            "cluster": str(cluster),
            "samples": int(samples),
            "passed": int(),
        } if 1 <= samples <= _MOST_SAMPLES:
            counts, texts = ({field: row.get(field) for field in fields} for fields in (_COUNTS, _TEXTS))
            if wrong := [field for field, text in texts.items() if not isinstance(text, str | None)]:
                raise InputError(f"{place}/{wrong[0]}: expected text, found {brief(texts[wrong[0]])}")
            given = (count for count in counts.values() if count is not None)
            if all(isinstance(count, int) and 0 <= count <= samples for count in given):
                return TaskScore(name, category, cluster, samples, **counts, **texts)
    raise InputError(
        f"{place}: expected a task, with its task_id, category and cluster, and no more passes than samples"
    )
