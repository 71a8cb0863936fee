"""A model's samples, graded and summed up."""

from __future__ import annotations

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
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.engine import Engine, met_a_fault, retried
from failuremap.grading.grades import FailedRequest, Grade, GradeStatus, Sample, Score, TaskScore
from failuremap.grading.hidden.hidden_judgement import content_of
from failuremap.grading.repair_grading import Exam
from failuremap.pools.steps import in_order, run
from failuremap.record.json_values import brief
from failuremap.record.record import Record, Rejected

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

_RECORDS_AT_ONCE = 64
_Counted = Callable[[Iterator[Sample]], Iterator[Sample]]


class Scoring:
    """Creating this reads the samples, and refuses any that names no record. `score` then grades them."""

    def __init__(self, samples: str, corpus: str, name_the_failed: Callable[[FailedRequest], None]) -> None:
        if corpus == "-":
            raise InputError("--records is read twice, so it cannot be standard input")
        self.samples = Samples(samples, name_the_failed)
        self._corpus = corpus
        self.ids = dict.fromkeys(filter(None, map(likely_id, read_pieces(find_files([corpus])))))
        for name, offsets in self.samples.offsets.items():
            if name not in self.ids:
                line = self.samples.at(offsets[0]).line
                raise InputError(f"{samples}:{line}: no record in {corpus} has the id {brief(name)}")

    def score(self, engine: Engine, ks: Sequence[int], counted: _Counted, *, has_extra: bool) -> Score:
        """Grade all the samples. They pass through `counted` as their turn comes, for a progress bar."""
        rows: dict[int, tuple[int, Grade]] = {}
        tasks: list[TaskScore] = []
        left_out: dict[GradeStatus, dict[str, str]] = {GradeStatus.UNGRADABLE: {}, GradeStatus.ERROR: {}}
        unjudged: dict[str, str] = {}
        faulty = {}
        engine.refuse_foreign_tests(entry for _, entry in (self._sampled() if engine.extra else ()))
        sampled = self._sampled()
        with closing(self.samples), closing(engine.new_pool()) as pool:
            while entries := dict(islice(sampled, max(_RECORDS_AT_ONCE, pool.width))):
                exams = _exams(entries, engine, pool)
                rows.update(self._rows(engine, pool, exams, counted))
                for name, entry in entries.items():
                    own = [rows[offset][1] for offset in self.samples.offsets[name]]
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
            list(dict.fromkeys(grade.task_id for _, grade in rows.values() if grade.trusted)),
            [name for name in self.ids if name not in self.samples.offsets],
            faulty,
            has_extra,
            self.samples.failed_requests,
        )

    def _rows(
        self,
        engine: Engine,
        pool: Pool,
        exams: Mapping[str, Exam | Uncalibrated],
        counted: _Counted,
    ) -> Iterator[tuple[int, tuple[int, Grade]]]:
        """For the offset of each of these tasks' samples, its line and its grade."""
        offsets = [offset for name in exams for offset in self.samples.offsets[name]]
        shares: list[int] = []
        samples = counted(map(self.samples.at, offsets))
        replies = ((sample.task_id, sample.reply, exams[sample.task_id]) for sample in samples)
        grades = retried(in_order(pool, engine.gradings(replies, shares)), exams, partial(run, pool))
        for offset, share in zip(offsets, shares, strict=True):
            sample = self.samples.at(offset)
            yield offset, (sample.line, replace(grades[share], fields=sample.fields))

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
    entries: Mapping[str, Record | Rejected], engine: Engine, pool: Pool
) -> dict[str, Exam | Uncalibrated]:
    """One that meets a fault is made again alone, since another record's script may have been the cause."""
    found = in_order(pool, map(engine.calibrating, entries.values()))
    return {
        name: run(pool, engine.calibrating(entry)) if met_a_fault(first) else first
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
