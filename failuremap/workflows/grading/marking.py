"""One reply, on its way to a grade."""

from __future__ import annotations

from dataclasses import replace

from failuremap.model.errors import SandboxError
from failuremap.model.execution import Job, Pair
from failuremap.model.grade import Grade, GradeStatus
from failuremap.rules.grading.judgement import judged
from failuremap.rules.grading.replies import code_in, names_defined
from failuremap.rules.grading.statements import LARGEST_SOURCE
from failuremap.workflows.grading.calibration import Calibration, Uncalibrated
from failuremap.workflows.steps import Steps


def marked(
    task_id: str,
    reply: str | None,
    calibration: Calibration | Uncalibrated,
    *,
    variants: bool,
    thorough: bool,
) -> Steps[Grade]:
    """Unless `thorough`, a failure of the recorded variant settles it, and no observation is kept."""
    failed = Grade(task_id, GradeStatus.GRADED, False, False if variants else None, "")
    if isinstance(calibration, Uncalibrated):
        return replace(failed, status=calibration.status, reason=calibration.reason)
    failed = replace(failed, trusted=calibration.trusted, fresh=calibration.fresh)
    if not reply or reply.isspace():
        return replace(failed, reason="the reply is empty")
    if len(reply) > LARGEST_SOURCE:
        return replace(failed, reason="the reply is larger than 1 MiB")
    try:
        code = code_in(reply, calibration.parts.broken.signature, calibration.parts.helpers)
        grade = yield from _marked(failed, code, calibration, thorough)
    except SandboxError as error:
        return replace(failed, status=GradeStatus.ERROR, reason=str(error))
    return grade if thorough else replace(grade, recorded=None, variants=())


def _marked(grade: Grade, code: str, calibration: Calibration, thorough: bool) -> Steps[Grade]:
    own = calibration.parts.broken.n
    (exchange,) = yield [_job(calibration, code, own, fresh=False)]
    recorded = judged(exchange, own, calibration.checks[own])
    grade = replace(
        grade, passed=recorded.passed, reason=recorded.reason or "every check passes", recorded=recorded
    )
    is_worth_going_on = recorded.passed or (
        thorough and len(recorded.observations) >= calibration.checks[own]
    )
    if not calibration.variants or not is_worth_going_on:
        return grade
    to_run = [n for n in calibration.variants if calibration.fresh or n != own]
    exchanges = yield [_job(calibration, code, n, fresh=calibration.fresh) for n in to_run]
    results = {own: recorded} | {
        n: judged(run, n, calibration.checks[n]) for n, run in zip(to_run, exchanges, strict=True)
    }
    grade = replace(grade, variants=tuple(results[n] for n in calibration.variants))
    failure = next((result for result in grade.variants if not result.passed), None)
    if not recorded.passed:
        return grade
    if failure is None:
        tried = (
            "the script's one variant" if own is None else f"N = {', '.join(map(str, calibration.variants))}"
        )
        return replace(grade, passed_variants=True, reason=f"every check passes, with {tried}")
    where = [f"N = {failure.n}"] * (failure.n is not None) + [
        "a fresh copy for each call"
    ] * calibration.fresh
    return replace(grade, reason=f"with {' and '.join(where)}, {failure.reason}")


def _job(calibration: Calibration, code: str, n: int | None, *, fresh: bool) -> Pair | Job:
    if not calibration.trusted:
        return calibration.pair(code, n, fresh=fresh)
    source = calibration.parts.broken.spliced(n, code, names_defined(code))
    return Job(
        (source or "raise SystemExit('the repair redefines nothing in the script')").encode(),
        calibration.runner,
    )
