"""A reply's way to a grade: take its code, run that, judge the runs, and word the result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from failuremap.errors import SandboxError
from failuremap.grading import feedback
from failuremap.grading.calibration import Uncalibrated
from failuremap.grading.exams import Exam, PackedExam
from failuremap.grading.grades import Failure, Grade, GradeStatus
from failuremap.grading.hidden.hidden_judgement import credit
from failuremap.grading.hidden.hidden_runs import HiddenRuns, Verdict
from failuremap.grading.repair_runs import with_doubt
from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.final_code import last_code_in
from failuremap.grading.variant_runs import VariantOutcome, VariantRuns
from failuremap.pools.delegation import Packed, Plan, Task
from failuremap.pools.steps import Steps, at_once
from failuremap.sizes import MIB
from failuremap.syntax.parsing import LARGEST_SOURCE

_PORTION = 2 * MIB
_WITH_NO_ANSWERS = (Failure.NO_CODE, Failure.SYNTAX, Failure.LOAD, Failure.ONLY_INSIDE)
_PROVOKES_A_FAULT = "the repair causes a fault of the machine each time that it runs"


def grading(
    task_id: str,
    chats: Iterable[Sequence[str]],
    exam: PackedExam,
    *,
    thorough: bool = False,
    partial: bool = False,
) -> Plan[list[Grade]]:
    """A grade for what a model said in each chat about one record. Replies with the same code share runs."""
    if isinstance(exam, Uncalibrated):
        return [exam.grade_for(task_id) for _ in chats]
    taken: list[str | Grade] = []
    for some in _in_portions(chats):
        taken += yield [Task(_taken, (exam, chat), exam.size + sum(map(len, chat))) for chat in some]
    codes = list(dict.fromkeys(item for item in taken if isinstance(item, str)))
    grades = yield [Task(_graded, (exam, code, thorough, partial), exam.size + len(code)) for code in codes]
    by_code = dict(zip(codes, grades, strict=True))
    return [by_code[item] if isinstance(item, str) else item for item in taken]


def second_tries(
    grades: Sequence[Grade], exam: PackedExam, *, thorough: bool = False, partial: bool = False
) -> Plan[list[Grade]]:
    """The grades, after another try of each repair that met a fault of the machine.

    Each of this plan's tasks is to run while nothing else does.
    """
    again: dict[str | None, Grade] = {}
    for grade in filter(needs_a_second_try, grades):
        if grade.code not in again:
            (again[grade.code],) = yield [Task(_graded_with_witnesses, (exam, grade.code, thorough, partial))]
    return [again.get(grade.code, grade) for grade in grades]


def needs_a_second_try(grade: Grade) -> bool:
    return grade.status is GradeStatus.ERROR and bool(grade.code)


def _in_portions(chats: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    """So that not all of a record's replies are in memory at once."""
    portion, size = list[Sequence[str]](), 0
    for chat in chats:
        portion.append(chat)
        if (size := size + sum(map(len, chat))) > _PORTION:
            yield portion
            portion, size = [], 0
    yield portion


def _taken(packed: Packed[Exam], messages: Sequence[str]) -> Steps[str | Grade]:
    """The code to run, or a failing grade with the reason why there is none."""
    exam = packed.value
    jobs = exam.calibration.jobs
    if not any(map(str.strip, messages)):
        reason = "the reply is empty"
    elif sum(map(len, messages)) > LARGEST_SOURCE:
        reason = "the reply is larger than 1 MiB"
    elif (code := last_code_in(messages, jobs.spec)) is None:
        reason = _why_there_is_no_code(jobs.spec)
    else:
        return at_once(jobs.parts.broken.in_its_dialect(code))
    told = feedback.sentence(reason)
    return at_once(replace(exam.failed, failure=Failure.NO_CODE, reason=reason, feedback=told))


def _graded(packed: Packed[Exam], code: str, thorough: bool, partial: bool) -> Steps[Grade]:
    return graded(code, packed.value, thorough=thorough, partial=partial)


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


def _graded_with_witnesses(packed: Packed[Exam], code: str, thorough: bool, partial: bool) -> Steps[Grade]:
    """The grade; or a `crash`, if the repair meets a fault and the record's own stages do not.

    A repair that could not be graded is left out of a reward or a mean, and that is better for it than a 0.
    The stages run both before and after it, so that an outage which begins or ends now blames no repair.
    """
    exam = packed.value
    ran_before = yield from _stages_run(exam)
    grade = yield from graded(code, exam, thorough=thorough, partial=partial)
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
