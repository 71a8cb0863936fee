"""A model's samples, graded and summed up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from failuremap.corpus.discovery import find_files
from failuremap.corpus.loader import validated
from failuremap.corpus.parsing import likely_id, parse
from failuremap.corpus.samples import read_samples
from failuremap.corpus.streams.reading import read_pieces
from failuremap.model.errors import InputError
from failuremap.model.grade import Grade, GradeStatus, Sample, Score, TaskScore
from failuremap.model.record import Record, Rejected
from failuremap.model.values import brief
from failuremap.rules.grading.estimates import figures
from failuremap.workflows.grading.calibration import Uncalibrated
from failuremap.workflows.grading.engine import Engine

_RECORDS_AT_ONCE = 64


class Scoring:
    """Making one reads the samples, and refuses any that names no record. `score` runs them."""

    def __init__(self, samples: str, corpus: str) -> None:
        if corpus == "-":
            raise InputError("--records is read twice, so it cannot be standard input")
        self.samples = read_samples(samples)
        self._corpus = corpus
        self._ids = dict.fromkeys(filter(None, map(likely_id, read_pieces(find_files([corpus])))))
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, sample in enumerate(self.samples):
            if sample.task_id not in self._ids:
                raise InputError(
                    f"{samples}:{sample.line}: no record in {corpus} has the id {brief(sample.task_id)}"
                )
            self._positions[sample.task_id].append(position)

    def score(
        self, engine: Engine, ks: Sequence[int], counted: Callable[[Iterator[Sample]], Iterator[Sample]]
    ) -> Score:
        """Samples pass through `counted` as their turn comes, for a progress bar."""
        grades: dict[int, Grade] = {}
        tasks: list[TaskScore] = []
        left_out: dict[GradeStatus, dict[str, str]] = {GradeStatus.UNGRADABLE: {}, GradeStatus.ERROR: {}}
        unjudged: dict[str, str] = {}
        sampled = self._sampled()
        while entries := dict(islice(sampled, _RECORDS_AT_ONCE)):
            calibrations = dict(zip(entries, engine.calibrations(list(entries.values())), strict=True))
            positions = [position for name in entries for position in self._positions[name]]
            samples = counted(self.samples[position] for position in positions)
            replies = ((sample.task_id, sample.reply, calibrations[sample.task_id]) for sample in samples)
            grades.update(zip(positions, engine.grades(replies), strict=True))
            for name, entry in entries.items():
                own = [grades[position] for position in self._positions[name]]
                if isinstance(calibration := calibrations[name], Uncalibrated):
                    left_out[calibration.status][name] = calibration.reason
                elif isinstance(entry, Record):
                    tasks.append(_task(entry, own))
                    unjudged.update((name, item.reason) for item in own if item.status is GradeStatus.ERROR)
        by_category = defaultdict(list)
        for task in tasks:
            by_category[task.category].append(task)
        return Score(
            [(sample, grades[position]) for position, sample in enumerate(self.samples)],
            tasks,
            figures(tasks, ks),
            {category: figures(by_category[category], ks) for category in sorted(by_category)},
            {k: short for k in ks if (short := [task.task_id for task in tasks if task.samples < k])},
            left_out,
            unjudged,
            list(dict.fromkeys(grade.task_id for grade in grades.values() if grade.trusted)),
            [name for name in self._ids if name not in self._positions],
        )

    def _sampled(self) -> Iterator[tuple[str, Record | Rejected]]:
        """The first entry for each id."""
        wanted = set(self._positions)
        for piece in read_pieces(find_files([self._corpus])):
            if (name := likely_id(piece)) in wanted and name is not None:
                wanted.remove(name)
                yield name, validated(parse(piece))
        if wanted:
            raise InputError(f"{self._corpus} changed while it was read: {min(wanted)} is gone")


def _task(record: Record, grades: Sequence[Grade]) -> TaskScore:
    cluster = record.get("evaluation_group") or record.get("family") or record.id
    with_variants = (
        None if grades[0].passed_variants is None else sum(bool(grade.passed_variants) for grade in grades)
    )
    return TaskScore(
        record.id,
        record.get("category"),
        cluster,
        len(grades),
        sum(grade.passed for grade in grades),
        with_variants,
    )
