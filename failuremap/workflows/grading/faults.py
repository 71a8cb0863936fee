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
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated
from failuremap.workflows.grading.grading import Grading
from failuremap.workflows.steps import Steps

_PROVOKES = "the repair causes a fault of the machine each time that it runs"


def met_a_fault(calibration: Calibration | Uncalibrated) -> bool:
    return isinstance(calibration, Uncalibrated) and calibration.met_a_fault


def retried(
    grades: Iterable[Grade],
    calibrations: Mapping[str, Calibration | Uncalibrated],
    run_alone: Callable[[Steps[Grade]], Grade],
    *,
    thorough: bool = False,
) -> list[Grade]:
    """The grades, after each repair that met a fault has been tried again while nothing else runs."""

    def final(grade: Grade) -> Grade:
        calibration = calibrations[grade.task_id]
        if grade.status is GradeStatus.ERROR and grade.code and isinstance(calibration, Calibration):
            ungraded = replace(grade, status=GradeStatus.GRADED, reason="")
            return run_alone(
                _again(Grading(grade.code, calibration, thorough=thorough), ungraded, calibration)
            )
        return grade

    return list(map(final, grades))


def _again(grading: Grading, ungraded: Grade, calibration: Calibration) -> Steps[Grade]:
    """Grade a repair again. If it meets a fault and the record's own stages do not, it fails as a `crash`.

    The stages run both before and after, so that an outage which begins or ends now blames no repair.
    """
    ran_before = yield from _stages_run(ungraded, calibration)
    grade = yield from grading.grade(ungraded)
    if grade.status is GradeStatus.ERROR and ran_before and (yield from _stages_run(ungraded, calibration)):
        reason = f"{_PROVOKES}, while the record's own stages do not: {grade.reason}"
        return replace(ungraded, failure=Failure.CRASH, reason=reason, feedback=sentence(_PROVOKES))
    return grade


def _stages_run(ungraded: Grade, calibration: Calibration) -> Steps[bool]:
    """Whether each stage can be graded right now with no fault.

    A random comment keeps it out of any cache.
    """
    for stage in calibration.rig.parts.stages.values():
        code = f"{stage.as_a_repair()}\n# {os.urandom(8).hex()}\n"
        grade = yield from Grading(code, calibration, thorough=False).grade(ungraded)
        if grade.status is GradeStatus.ERROR:
            return False
    return True
