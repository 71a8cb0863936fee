"""A model's samples, graded and summed up."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from failuremap.corpus.discovery import find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import likely_id, parse
from failuremap.corpus.loader import validated
from failuremap.errors import InputError
from failuremap.evaluating.estimates import cluster_of, figures
from failuremap.evaluating.samples import Samples
from failuremap.evaluating.scores import GradedSample, Score, TaskScore
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exam_making import ExamMaker, met_a_fault
from failuremap.grading.exams import Exam
from failuremap.grading.grades import Grade, GradeStatus
from failuremap.grading.hidden.stored_tests import content_of
from failuremap.grading.repair_grading import Reply, grade_replies
from failuremap.pools.steps import in_order, run
from failuremap.record.json_values import brief
from failuremap.record.record import Record, Rejected
from failuremap.writing.notices import progress_through

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

_RECORDS_AT_ONCE = 64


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
        exam_maker.refuse_foreign_tests(entry for _, entry in (self._sampled() if exam_maker.extra else ()))
        sampled = self._sampled()
        with (
            closing(self.samples),
            progress_through("Grading", len(self.samples)) as count_one,
            closing(exam_maker.new_pool()) as pool,
        ):
            while entries := dict(islice(sampled, max(_RECORDS_AT_ONCE, pool.width))):
                exams = _exams(entries, exam_maker, pool)
                rows.update(self._rows(pool, exams, count_one))
                for name, entry in entries.items():
                    own = [rows[offset].grade for offset in self.samples.offsets[name]]
                    if isinstance(exam := exams[name], Uncalibrated):
                        left_out[exam.status][name] = exam.reason
                    elif isinstance(entry, Record):
                        tasks.append(_task_score(entry, exam, own))
                        unjudged.update(
                            (name, item.reason) for item in own if item.status is GradeStatus.ERROR
                        )
                        if exam.calibration.faulty:
                            faulty[name] = exam.calibration.faulty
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

    def _rows(
        self,
        pool: Pool,
        exams: Mapping[str, Exam | Uncalibrated],
        count_one: Callable[[], None],
    ) -> Iterator[tuple[int, GradedSample]]:
        """For the offset of each of these tasks' samples, its place and its grade."""
        offsets = [offset for name in exams for offset in self.samples.offsets[name]]

        def replies() -> Iterator[Reply]:
            for sample in map(self.samples.at, offsets):
                yield Reply(sample.task_id, [sample.reply or ""], exams[sample.task_id])
                count_one()

        grades = grade_replies(replies(), partial(in_order, pool), partial(run, pool))
        for offset, grade in zip(offsets, grades, strict=True):
            sample = self.samples.at(offset)
            yield (
                offset,
                GradedSample(sys.intern(sample.path), sample.line, replace(grade, fields=sample.fields)),
            )

    def _sampled(self) -> Iterator[tuple[str, Record | Rejected]]:
        """The first entry for each id."""
        wanted = set(self.samples.offsets)
        for piece in read_pieces(find_files([self._corpus])):
            if (name := likely_id(piece)) in wanted and name is not None:
                wanted.remove(name)
                yield name, validated(parse(piece))
        if wanted:
            raise InputError(f"{self._corpus} changed while it was read: {min(wanted)} is gone")


def _exams(
    entries: Mapping[str, Record | Rejected], exam_maker: ExamMaker, pool: Pool
) -> dict[str, Exam | Uncalibrated]:
    """One that meets a fault is made again alone, since another record's script may have been the cause."""
    found = in_order(pool, map(exam_maker.exam_for, entries.values()))
    return {
        name: run(pool, exam_maker.exam_for(entry)) if met_a_fault(first) else first
        for (name, entry), first in zip(entries.items(), found, strict=True)
    }


def _task_score(record: Record, exam: Exam, grades: Sequence[Grade]) -> TaskScore:
    return TaskScore(
        record.id,
        record.get("category"),
        cluster_of(record),
        len(grades),
        sum(grade.passed for grade in grades),
        _count([grade.passed_variants for grade in grades]),
        _count([grade.passed_extra for grade in grades]),
        sum(grade.solved for grade in grades),
        exam.basis,
        content_of(record),
        exam.digest,
    )


def _count(passes: Sequence[bool | None]) -> int | None:
    return None if passes[0] is None else sum(map(bool, passes))
