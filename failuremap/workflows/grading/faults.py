"""Telling a fault of the machine from one that a repair provokes.

A repair that could not be graded is left out of a reward or a mean, and that is better for it than a 0. So a
repair that alone makes the machine fail must get the 0.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from failuremap.model.grade import Failure, Grade, GradeStatus
from failuremap.rules.grading.feedback import sentence
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated
from failuremap.workflows.grading.grading import Grading
from failuremap.workflows.steps import Steps

_PROVOKES = "the repair causes a fault of the machine each time that it runs"


def retries(
    grades: Sequence[Grade], calibrations: Mapping[str, Calibration | Uncalibrated], *, thorough: bool = False
) -> Iterator[tuple[int, Steps[Grade]]]:
    """For each repair that met a fault: its index, and steps that try it again, to be run with no other."""
    for place, grade in enumerate(grades):
        calibration = calibrations[grade.task_id]
        if grade.status is GradeStatus.ERROR and grade.code and isinstance(calibration, Calibration):
            ungraded = replace(grade, status=GradeStatus.GRADED, reason="")
            yield place, _retried(Grading(grade.code, calibration, thorough=thorough), ungraded, calibration)


def _retried(grading: Grading, ungraded: Grade, calibration: Calibration) -> Steps[Grade]:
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
