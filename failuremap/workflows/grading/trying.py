"""One repair, beside the record's own stages."""

from __future__ import annotations

from contextlib import closing
from functools import partial

from failuremap.corpus.cases.folder import with_its_includes
from failuremap.corpus.cases.text import read_text
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import find_one
from failuremap.model.grade import Tried
from failuremap.model.record import Record
from failuremap.workflows import steps
from failuremap.workflows.grading.engine import Engine
from failuremap.workflows.grading.exam import Exam
from failuremap.workflows.grading.faults import retried


def try_repair(name: str, records: str | None, file: str, engine: Engine) -> Tried:
    entry, reply = validated(find_one(name, records)), with_its_includes(read_text(file), file)
    task_id = entry.id or name
    with closing(engine.new_pool()) as pool:
        run = partial(steps.run, pool)
        exam = run(engine.calibrating(entry))
        (grading,) = engine.gradings([(task_id, reply, exam)], [], thorough=True)
        (grade,) = retried([run(grading)], {task_id: exam}, run, thorough=True)
    if isinstance(entry, Record) and isinstance(exam, Exam) and grade.recorded:
        return Tried(grade, entry, exam.calibration.faulty)
    return Tried(grade, None, ())
