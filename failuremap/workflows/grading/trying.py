"""One repair, beside the record's own stages."""

from __future__ import annotations

from contextlib import closing

from failuremap.corpus.cases.folder import with_its_includes
from failuremap.corpus.cases.text import read_text
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import find_one
from failuremap.model.grade import Tried
from failuremap.model.record import Record
from failuremap.rules.changes import changes
from failuremap.workflows.grading.examiner import Examiner


def try_repair(name: str, records: str | None, file: str, examiner: Examiner) -> Tried:
    entry, reply = validated(find_one(name, records)), with_its_includes(read_text(file), file)
    with closing(examiner):
        (exam,) = examiner.exams([entry])
        (grade,) = examiner.grades([(entry.id or name, reply, exam)], thorough=True)
    if not isinstance(entry, Record) or grade.recorded is None:
        return Tried(grade, None, ())
    return Tried(grade, entry, changes(entry.stages[0].recording.observations, grade.recorded.observations))
