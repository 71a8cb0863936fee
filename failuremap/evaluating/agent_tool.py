"""`failuremap.run_checks`: what a model may learn of its code while it is still at work."""

from __future__ import annotations

import logging

from failuremap.errors import InputError
from failuremap.grading.grader import Grader
from failuremap.grading.grades import GradeStatus
from failuremap.writing.escaping import inert

_ALL_PASS = "Every recorded check passes."
_NOT_RUN = "The checks could not be run, through no fault of the code."


def run_checks(grader: Grader, task_id: str, code: str) -> str:
    """Run the code on the record's recorded checks alone, and return `feedback` that a model may be shown.

    `code` is read as any reply is. The grader's variants, oracles and hidden tests play no part.
    """
    if not isinstance(code, str):
        raise InputError(f"code is text, not {type(code).__name__}")
    (grade,) = grader.grade_chats([(task_id, [code])], practice=True)
    if grade.status is not GradeStatus.GRADED:
        # The reason may quote an expected value.
        message = f"the checks of {task_id} were not run ({grade.status}): {grade.reason}"
        logging.getLogger("failuremap").warning("%s", inert(message))
        return _NOT_RUN
    return _ALL_PASS if grade.passed else grade.feedback
