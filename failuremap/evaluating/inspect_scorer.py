"""A grade as Inspect's score. Only the Inspect task imports this."""

import logging

from anyio import to_thread
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Target
from inspect_ai.solver import TaskState

from failuremap.grading.grader import Grader
from failuremap.grading.grades import GradeStatus
from failuremap.writing.escaping import inert

# In the store of each sample that has tools, which the log keeps. It is None until the model submits.
SUBMISSION = "failuremap:submission"
_LOG = logging.getLogger("failuremap")
_GRADE_FIELDS = (
    "solved",
    "passed",
    "passed_variants",
    "passed_extra",
    "checks_passed",
    "checks_total",
    "feedback",
)


class Judge:
    """The scorer. The solvers use its `grader` too, so that one set of servers shares the cores."""

    def __init__(self, grader: Grader) -> None:
        self.grader = grader

    async def __call__(self, state: TaskState, target: Target) -> Score:
        reply = state.store.get(SUBMISSION) if SUBMISSION in state.store else state.output.completion
        (grade,) = await to_thread.run_sync(self.grader.grade, [(state.sample_id, reply)])
        metadata = {name: getattr(grade, name) for name in _GRADE_FIELDS}
        metadata |= {"status": str(grade.status), "basis": grade.basis and str(grade.basis)}
        metadata |= {"failure": grade.failure and str(grade.failure)}
        details = {"answer": grade.code, "explanation": inert(grade.reason), "metadata": metadata}
        if grade.status is not GradeStatus.GRADED:
            _LOG.warning("%s", inert(f"{grade.task_id} is unscored ({grade.status}): {grade.reason}"))
            return Score.unscored(reason="scoring_failed", **details)
        if reply is None:
            details["explanation"] = "the model submitted nothing"
        return Score(value=CORRECT if grade.solved else INCORRECT, **details)
