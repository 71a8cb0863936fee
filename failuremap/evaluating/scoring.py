"""A model's samples, graded and summed up."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from failuremap.corpus.discovery import find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import likely_id
from failuremap.corpus.loader import entry_in, size_of
from failuremap.corpus.pieces import Gap, Piece
from failuremap.errors import InputError
from failuremap.evaluating.estimates import cluster_of, figures
from failuremap.evaluating.samples import Samples
from failuremap.evaluating.scores import GradedSample, Score, TaskScore
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exam_making import WORTH_OF_AN_EXAM, ExamMaker, ExamRules, met_a_fault
from failuremap.grading.exams import Exam, PackedExam
from failuremap.grading.grades import FaultyVariant, Grade, GradeStatus
from failuremap.grading.hidden.stored_tests import content_of
from failuremap.grading.repair_grading import grading, needs_a_second_try, second_tries
from failuremap.pools.delegation import Packed, Plan, Task, TaskRunner, as_finished, carried_out, result_of
from failuremap.pools.steps import Steps, by_position
from failuremap.record.json_values import brief
from failuremap.record.record import Record
from failuremap.writing.notices import progress_through


class _About(NamedTuple):
    """What a report says of a record that can grade."""

    uncounted: TaskScore
    faulty: tuple[FaultyVariant, ...]


class _Graded(NamedTuple):
    """After a fault of the machine, `retry` is the task that makes the exam, or else the exam."""

    name: str
    about: _About | Uncalibrated
    grades: list[Grade]
    retry: Task | Packed[Exam] | None


class Scoring:
    """Creating this reads the samples, and refuses any that names no record. `score` then grades them."""

    def __init__(self, samples: Sequence[str], corpus: str) -> None:
        if corpus == "-":
            raise InputError("--records is read twice, so it cannot be standard input")
        self.samples = Samples(*samples)
        self._corpus = corpus
        self.ids = dict.fromkeys(filter(None, map(likely_id, read_pieces(find_files([corpus])))))
        for name, offsets in self.samples.offsets.items():
            if name not in self.ids:
                first = self.samples.at(offsets[0])
                raise InputError(f"{first.path}:{first.line}: no record in {corpus} has the id {brief(name)}")

    def score(self, exam_maker: ExamMaker, ks: Sequence[int], *, has_extra: bool) -> Score:
        rows: dict[int, GradedSample] = {}
        tasks: list[TaskScore] = []
        left_out: dict[GradeStatus, dict[str, str]] = {GradeStatus.UNGRADABLE: {}, GradeStatus.ERROR: {}}
        unjudged: dict[str, str] = {}
        faulty = {}
        rules = exam_maker.rules
        sampled = self._sampled() if rules.extra else ()
        rules.refuse_foreign_tests(entry_in(piece) for name, piece in sampled if name in rules.extra)
        with closing(self.samples):
            for name, about, grades, _ in self._graded(exam_maker):
                for offset, grade in zip(self.samples.offsets[name], grades, strict=True):
                    sample = self.samples.at(offset)
                    own = replace(grade, fields=sample.fields) if sample.fields else grade
                    rows[offset] = GradedSample(sys.intern(sample.path), sample.line, own)
                if isinstance(about, Uncalibrated):
                    left_out[about.status][name] = about.reason
                    continue
                tasks.append(_counted(about.uncounted, grades))
                unjudged.update((name, item.reason) for item in grades if item.status is GradeStatus.ERROR)
                if about.faulty:
                    faulty[name] = about.faulty
        by_category = defaultdict(list)
        for task in tasks:
            by_category[task.category].append(task)
        return Score(
            [rows[offset] for offset in sorted(rows)],
            tasks,
            figures(tasks, ks, has_extra=has_extra),
            {
                category: figures(by_category[category], ks, has_extra=has_extra)
                for category in sorted(by_category)
            },
            {k: short for k in ks if (short := [task.task_id for task in tasks if task.samples < k])},
            left_out,
            unjudged,
            list(dict.fromkeys(row.grade.task_id for row in rows.values() if row.grade.trusted)),
            [name for name in self.ids if name not in self.samples.offsets],
            faulty,
            has_extra,
            self.samples.failed_requests,
        )

    def _graded(self, exam_maker: ExamMaker) -> list[_Graded]:
        """Each record's grades. Records do not wait for each other, so a slow one leaves no core idle.

        What meets a fault is tried again at the end, alone, since another script may have been the cause.
        """
        with (
            progress_through("Grading", len(self.samples)) as count_one,
            closing(exam_maker.new_runner()) as runner,
        ):
            runner.expect(len(self.samples) + WORTH_OF_AN_EXAM * len(self.samples.offsets))
            plans = (
                self._grading(name, Task(_exam, (exam_maker.rules.only_for(name), piece), size_of(piece)))
                for name, piece in self._sampled()
            )
            done = list(by_position(_with_progress(runner, plans, count_one)))
            for position, graded in enumerate(done):
                if isinstance(graded.retry, Task):
                    graded = done[position] = carried_out(runner, self._grading(graded.name, graded.retry))
                if isinstance(graded.retry, Packed):
                    grades = carried_out(runner, second_tries(graded.grades, graded.retry))
                    done[position] = graded._replace(grades=grades)
        return done

    def _grading(self, name: str, making: Task) -> Plan[_Graded]:
        exam, about = yield from result_of(making)
        chats = ([self.samples.at(offset).reply or ""] for offset in self.samples.offsets[name])
        grades = yield from grading(name, chats, exam)
        if met_a_fault(exam):
            return _Graded(name, about, grades, making)
        return _Graded(name, about, grades, exam if any(map(needs_a_second_try, grades)) else None)

    def _sampled(self) -> Iterator[tuple[str, Piece | Gap]]:
        """The first entry for each id."""
        wanted = set(self.samples.offsets)
        for piece in read_pieces(find_files([self._corpus])):
            if (name := likely_id(piece)) in wanted and name is not None:
                wanted.remove(name)
                yield name, piece
        if wanted:
            raise InputError(f"{self._corpus} changed while it was read: {min(wanted)} is gone")


def _with_progress(
    runner: TaskRunner, plans: Iterable[Plan[_Graded]], count_one: Callable[[], None]
) -> Iterator[tuple[int, _Graded]]:
    """A sample is counted as it is graded, or with its record if it needed no grade of its own."""
    counted = Counter[str]()

    def notice(result: object) -> None:
        if isinstance(result, Grade):
            counted[result.task_id] += 1
            count_one()

    for position, graded in as_finished(runner, plans, notice):
        for _ in range(len(graded.grades) - counted.pop(graded.name, 0)):
            count_one()
        yield position, graded


def _exam(rules: ExamRules, piece: Piece | Gap) -> Steps[tuple[PackedExam, _About | Uncalibrated]]:
    record = entry_in(piece)
    exam = yield from rules.exam_for(record)
    if isinstance(exam, Uncalibrated):
        return exam, exam
    assert isinstance(record, Record)
    uncounted = TaskScore(
        record.id,
        record.get("category"),
        cluster_of(record),
        samples=0,
        passed=0,
        passed_variants=None,
        passed_extra=None,
        basis=exam.basis,
        record_digest=content_of(record),
        tests_digest=exam.digest,
    )
    return Packed(exam), _About(uncounted, exam.calibration.faulty)


def _counted(task: TaskScore, grades: Sequence[Grade]) -> TaskScore:
    return replace(
        task,
        samples=len(grades),
        passed=sum(grade.passed for grade in grades),
        passed_variants=_count([grade.passed_variants for grade in grades]),
        passed_extra=_count([grade.passed_extra for grade in grades]),
        solved=sum(grade.solved for grade in grades),
    )


def _count(passes: Sequence[bool | None]) -> int | None:
    return None if passes[0] is None else sum(map(bool, passes))
