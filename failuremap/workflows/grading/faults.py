"""Telling a fault of the machine from one that a repair provokes.

A repair that could not be graded is left out of a reward or a mean, and that is better for it than a 0. So a
repair that alone makes the machine fail must get the 0.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from failuremap.model.grade import Failure, Grade, GradeStatus
from failuremap.rules.grading.feedback import sentence
from failuremap.workflows.grading.calibration import Uncalibrated
from failuremap.workflows.grading.exam import Exam
from failuremap.workflows.grading.grading import Grading
from failuremap.workflows.steps import Steps

_PROVOKES = "the repair causes a fault of the machine each time that it runs"


def met_a_fault(exam: Exam | Uncalibrated) -> bool:
    return isinstance(exam, Uncalibrated) and exam.met_a_fault


def retried(
    grades: Iterable[Grade],
    exams: Mapping[str, Exam | Uncalibrated],
    run_alone: Callable[[Steps[Grade]], Grade],
    **manner: bool,
) -> list[Grade]:
    """The grades, after each repair that met a fault has been tried again while nothing else runs.

    `manner` is passed on to `Grading`.
    """

    def final(grade: Grade) -> Grade:
        exam = exams[grade.task_id]
        if grade.status is GradeStatus.ERROR and grade.code and isinstance(exam, Exam):
            return run_alone(_again(Grading(grade.code, exam, **manner), exam))
        return grade

    return list(map(final, grades))


def _again(grading: Grading, exam: Exam) -> Steps[Grade]:
    """Grade a repair again. If it meets a fault and the record's own stages do not, it fails as a `crash`.

    The stages run both before and after, so that an outage which begins or ends now blames no repair.
    """
    ran_before = yield from _stages_run(exam)
    grade = yield from grading.grade()
    if grade.status is GradeStatus.ERROR and ran_before and (yield from _stages_run(exam)):
        reason = f"{_PROVOKES}, while the record's own stages do not: {grade.reason}"
        return replace(
            exam.failed, code=grade.code, failure=Failure.CRASH, reason=reason, feedback=sentence(_PROVOKES)
        )
    return grade


def _stages_run(exam: Exam) -> Steps[bool]:
    """Whether each stage can be graded right now with no fault.

    A random comment keeps it out of any cache.
    """
    for stage in exam.calibration.rig.parts.stages.values():
        grade = yield from Grading(f"{stage.as_a_repair()}\n# {os.urandom(8).hex()}\n", exam).grade()
        if grade.status is GradeStatus.ERROR:
            return False
    return True
