"""Reading the JSON report of `fmap score` back. Memory grows with its tasks, and not with its samples."""

from __future__ import annotations

import io
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any, TextIO, cast

from failuremap.errors import InputError
from failuremap.evaluating.comparing import ScoreReport
from failuremap.evaluating.scores import GRADE_REPORT_VERSION, TaskScore
from failuremap.grading.grades import GradeStatus
from failuremap.record.json_values import allow_long_integers, brief
from failuremap.sizes import MIB, size_text

LARGEST_VALUE = 64 * MIB
_CHUNK = MIB
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_OF_A_NUMBER = re.compile(r"[0-9.eE+-]*")
_DECODER = json.JSONDecoder()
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


class UnreadableError(Exception):
    """The text is not JSON, or a value in it is too large. The message names the line."""


class Members:
    """After each name that `names` gives, call either `value` or `items`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at, self._lines_dropped = stream, "", 0, 0

    def names(self) -> Iterator[str]:
        for _ in self._entries("{", "}"):
            if self._peek() != '"':
                raise self._not_json("expecting a name in double quotes")
            name = self.value()
            self._take(":")
            yield name
        if self._peek():
            raise self._not_json("more follows it")

    def is_at_a_list(self) -> bool:
        return self._peek() == "["

    def items(self) -> Iterator[Any]:
        return (self.value() for _ in self._entries("[", "]"))

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    self._at = error.pos
                    raise self._not_json(error.msg.lower().removesuffix(" at")) from None
            except (ValueError, RecursionError) as error:
                raise self._not_json(str(error)) from None
            else:
                # A number that the end of a chunk has cut looks whole.
                if not (_OF_A_NUMBER.fullmatch(self._text, end) and self._read_more()):
                    self._at = end
                    return value

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._not_json(f"expecting {mark!r}")
        self._at += 1

    def _peek(self) -> str:
        """Skip white space, and give the next character; or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        """Double what is held of the current value, and drop what came before it. False at the end."""
        if (held := len(self._text) - self._at) >= LARGEST_VALUE:
            raise UnreadableError(
                f"the value at line {self._line()} is not JSON, or is larger than "
                f"{size_text(LARGEST_VALUE)}, which is the limit"
            )
        if more := self._stream.read(min(max(_CHUNK, held), LARGEST_VALUE - held)):
            self._lines_dropped = self._line() - 1
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line(self) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at) + 1

    def _not_json(self, cause: str) -> UnreadableError:
        return UnreadableError(f"it is not one JSON value: {cause}, at line {self._line()}")
