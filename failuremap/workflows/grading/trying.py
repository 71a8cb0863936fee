"""One repair, beside the record's own stages."""

from __future__ import annotations

from contextlib import closing

from failuremap.corpus.cases.folder import with_its_includes
from failuremap.corpus.cases.text import read_text
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import find_one
from failuremap.model.grade import Tried
from failuremap.model.record import Record
from failuremap.workflows.grading.engine import Engine


def try_repair(name: str, records: str | None, file: str, engine: Engine) -> Tried:
    entry, reply = validated(find_one(name, records)), with_its_includes(read_text(file), file)
    with closing(engine):
        (calibration,) = engine.calibrations([entry])
        (grade,) = engine.grades([(entry.id or name, reply, calibration)], thorough=True)
    if not isinstance(entry, Record) or grade.recorded is None:
        return Tried(grade, None)
    return Tried(grade, entry)
