"""One repair, beside the record's own stages."""

from __future__ import annotations

from contextlib import closing

from failuremap.corpus.cases.folder import with_its_includes
from failuremap.corpus.cases.text import read_text
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import find_one
from failuremap.model.grade import Tried
from failuremap.model.record import Record
from failuremap.workflows import steps
from failuremap.workflows.grading.calibration import Calibration
from failuremap.workflows.grading.engine import Engine
from failuremap.workflows.grading.faults import retries


def try_repair(name: str, records: str | None, file: str, engine: Engine) -> Tried:
    entry, reply = validated(find_one(name, records)), with_its_includes(read_text(file), file)
    with closing(engine.new_pool()) as pool:
        calibration = steps.run(pool, engine.calibrating(entry))
        (grading,) = engine.gradings([(entry.id or name, reply, calibration)], [], thorough=True)
        grade = steps.run(pool, grading)
        for _, retry in retries([grade], {grade.task_id: calibration}, thorough=True):
            grade = steps.run(pool, retry)
    if isinstance(entry, Record) and isinstance(calibration, Calibration) and grade.recorded:
        return Tried(grade, entry, calibration.faulty)
    return Tried(grade, None, ())
