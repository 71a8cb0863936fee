"""A reply's way to a grade: take its code, run that, judge the runs, and word the result."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from failuremap.errors import SandboxError
from failuremap.grading import feedback
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exams import Exam
from failuremap.grading.grades import Failure, Grade, GradeStatus
from failuremap.grading.hidden.hidden_judgement import credit
from failuremap.grading.hidden.hidden_runs import HiddenRuns, Verdict
from failuremap.grading.repair_runs import with_doubt
from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.final_code import last_code_in
from failuremap.grading.variant_runs import VariantOutcome, VariantRuns
from failuremap.pools.steps import Steps, at_once
from failuremap.syntax.parsing import LARGEST_SOURCE

_WITH_NO_ANSWERS = (Failure.NO_CODE, Failure.SYNTAX, Failure.LOAD, Failure.ONLY_INSIDE)
_PROVOKES_A_FAULT = "the repair causes a fault of the machine each time that it runs"


class Reply(NamedTuple):
    """What a model said in each of its messages, and the exam of the record that it was asked to repair."""

    task_id: str
    messages: Sequence[str]
    exam: Exam | Uncalibrated


def grade_replies(
    replies: Iterable[Reply],
    run_all: Callable[[Iterator[Steps[Grade]]], list[Grade]],
    run_alone: Callable[[Steps[Grade]], Grade],
    *,
    thorough: bool = False,
    partial: bool = False,
) -> list[Grade]:
    """A grade for each reply. Replies with the same code share their runs.

    A repair that meets a fault of the machine is tried again by `run_alone`, while nothing else runs.
    """
    exams: list[Exam | Uncalibrated] = []  # of each distinct repair
    positions: list[int] = []  # of each reply's repair among those

    def distinct_repairs() -> Iterator[Steps[Grade]]:
        seen: dict[bytes, int] = {}
        for reply in replies:
            taken = _taken(reply)
            key = hashlib.sha256(ascii((taken.task_id, taken.code, taken.reason)).encode()).digest()
            positions.append(seen.setdefault(key, len(seen)))
            if len(seen) > len(exams):
                exams.append(reply.exam)
                if isinstance(reply.exam, Exam) and taken.code is not None:
                    yield graded(taken.code, reply.exam, thorough=thorough, partial=partial)
                else:
                    yield at_once(taken)

    grades = run_all(distinct_repairs())
    for position, (grade, exam) in enumerate(zip(grades, exams, strict=True)):
        if grade.status is GradeStatus.ERROR and grade.code and isinstance(exam, Exam):
            again = graded(grade.code, exam, thorough=thorough, partial=partial)
            grades[position] = run_alone(_blamed_if_it_provokes_a_fault(again, exam))
    return [grades[position] for position in positions]


def _taken(reply: Reply) -> Grade:
    """A failing grade, with either the `code` to run or the `reason` why there is none."""
    task_id, messages, exam = reply
    if isinstance(exam, Uncalibrated):
        return exam.grade_for(task_id)
    jobs = exam.calibration.jobs
    if not any(map(str.strip, messages)):
        reason = "the reply is empty"
    elif sum(map(len, messages)) > LARGEST_SOURCE:
        reason = "the reply is larger than 1 MiB"
    elif (code := last_code_in(messages, jobs.spec)) is None:
        reason = _why_there_is_no_code(jobs.spec)
    else:
        return replace(exam.failed, code=jobs.parts.broken.in_its_dialect(code))
    return replace(exam.failed, failure=Failure.NO_CODE, reason=reason, feedback=feedback.sentence(reason))


def _why_there_is_no_code(spec: RepairSpec) -> str:
    if spec.is_one_function:
        return f"the reply holds no function named {spec.entry_point}, and no body for one"
    names = ", ".join((spec.project or spec).targets)
    return f"the reply holds no code for {names}, and no edit that matches"


def graded(code: str, exam: Exam, *, thorough: bool = False, partial: bool = False) -> Steps[Grade]:
    """Grade one repair. Unless `thorough`, this stops at the first failure and keeps no observations.

    With `partial`, a repair that fails is also given its `credit`.
    """
    try:
        grade, doubt = yield from with_doubt(_earned(code, exam, thorough=thorough, partial=partial))
        if grade.failure and doubt:  # a pass stands, but a failure may be the machine's
            raise SandboxError(doubt)
    except SandboxError as error:
        return replace(exam.failed, code=code, status=GradeStatus.ERROR, reason=str(error))
    return grade


def _earned(code: str, exam: Exam, *, thorough: bool, partial: bool) -> Steps[Grade]:
    runs = VariantRuns(code, exam.calibration)
    outcomes = yield from runs.outcomes(thorough=thorough)
    grade = _on_the_checks(replace(exam.failed, code=code), outcomes, thorough=thorough)
    hidden = exam.hidden and HiddenRuns(code, exam.calibration, exam.hidden, runs.accepted)
    if hidden and not grade.failure:
        grade = _on_hidden_tests(grade, (yield from hidden.verdict()))
    if not grade.failure:
        return replace(grade, solved=True, credit=1.0)
    if not partial:
        return grade
    # A repair that passes every recorded check, but is not solved, loses half a check.
    checks = min(grade.checks_passed, grade.checks_total - 0.5) / grade.checks_total
    if not (hidden and exam.hidden):
        return replace(grade, credit=checks)
    if grade.failure in _WITH_NO_ANSWERS:
        return grade
    return replace(grade, credit=credit(checks, (yield from hidden.answers()), exam.hidden.extra.tests))


def _on_the_checks(failed: Grade, outcomes: Sequence[VariantOutcome], *, thorough: bool) -> Grade:
    """The grade for these outcomes, of which the recorded variant's is the first."""
    recorded = outcomes[0].in_order
    variants = tuple(sorted((item.also_shuffled for item in outcomes), key=lambda result: result.n or 0))
    first_failure = next((result for result in (recorded, *variants) if not result.passed), None)
    grade = replace(
        failed,
        passed=recorded.passed,
        passed_variants=None if failed.passed_variants is None else first_failure is None,
        checks_passed=recorded.checks_passed,
        checks_total=recorded.checks_total,
        recorded=recorded if thorough else None,
        variants=variants if thorough and (recorded.passed or len(variants) > 1) else (),
    )
    if first_failure is None:
        return replace(grade, reason=feedback.reason_for_a_pass(variants if grade.passed_variants else ()))
    reason, told = feedback.for_a_failure(first_failure, recorded)
    return replace(grade, failure=first_failure.failure, reason=reason, feedback=told)


def _on_hidden_tests(grade: Grade, verdict: Verdict) -> Grade:
    grade = replace(grade, basis=verdict.basis or grade.basis)
    if verdict.failure:
        reason = f"every check passes, but {verdict.reason}"
        return replace(grade, failure=verdict.failure, reason=reason, feedback=feedback.FAILS_HIDDEN)
    passed_extra = None if grade.passed_extra is None else True
    return replace(grade, passed_extra=passed_extra, reason=f"{grade.reason}, and {verdict.reason}")


def _blamed_if_it_provokes_a_fault(grading: Steps[Grade], exam: Exam) -> Steps[Grade]:
    """The grade; or a `crash`, if the repair meets a fault and the record's own stages do not.

    A repair that could not be graded is left out of a reward or a mean, and that is better for it than a 0.
    The stages run both before and after it, so that an outage which begins or ends now blames no repair.
    """
    ran_before = yield from _stages_run(exam)
    grade = yield from grading
    if grade.status is GradeStatus.ERROR and ran_before and (yield from _stages_run(exam)):
        return replace(
            exam.failed,
            code=grade.code,
            failure=Failure.CRASH,
            reason=f"{_PROVOKES_A_FAULT}, while the record's own stages do not: {grade.reason}",
            feedback=feedback.sentence(_PROVOKES_A_FAULT),
        )
    return grade


def _stages_run(exam: Exam) -> Steps[bool]:
    """Whether each stage can be graded right now with no fault."""
    for stage in exam.calibration.jobs.parts.stages.values():
        uncached = f"{stage.as_a_repair()}\n# {os.urandom(8).hex()}\n"
        if (yield from graded(uncached, exam)).status is GradeStatus.ERROR:
            return False
    return True
