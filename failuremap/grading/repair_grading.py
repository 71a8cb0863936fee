"""All that one record's repairs are held to.

One repair, on its way to a grade. It must pass both inside the script and apart from it.

Inside shows what plain Python would do, but a repair can forge it. Apart shows that the pass was earned.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from failuremap.errors import SandboxError
from failuremap.grading import judgement, repair_runs
from failuremap.grading.calibration import REPAIR_TIMEOUTS, Calibration, Pass
from failuremap.grading.call_log import Logbook
from failuremap.grading.grades import Basis, Failure, Grade, GradeStatus, VariantResult
from failuremap.grading.hidden.hidden_judgement import credit
from failuremap.grading.hidden.hidden_runs import Hidden, Sitting
from failuremap.grading.judgement import DEPENDS_ON_ORDER, FAILS_HIDDEN, FAILS_VARIANT, Variant, judged
from failuremap.grading.transcripts import Call, all_at_once, one_by_one
from failuremap.pools.steps import Steps, together
from failuremap.sandbox.jobs import Ending


@dataclass(frozen=True, slots=True)
class Exam:
    """`on_variants` is False under `--no-variants`. `oracle_fault` says why an oracle was not used."""

    task_id: str
    calibration: Calibration
    on_variants: bool
    hidden: Hidden | None = None
    oracle_fault: str = ""

    @property
    def basis(self) -> Basis:
        if self.hidden:
            return Basis.EXTRA if self.hidden.extra.exact else Basis.REFERENCE
        return Basis.VARIANTS if len(self.calibration.variants) > 1 else Basis.RECORDED

    @property
    def digest(self) -> str:
        """Of whatever decides `solved`, beside the record."""
        extra = self.hidden and self.hidden.extra
        tests = extra and (extra.observe, tuple(extra.leniency), list(map(tuple, extra.tests)), extra.exact)
        variants = [variant.n for variant in self.calibration.variants]
        return hashlib.sha256(ascii((self.on_variants, variants, tests)).encode()).hexdigest()

    @property
    def failed(self) -> Grade:
        """The grade to start from, with nothing passed."""
        return Grade(
            self.task_id,
            GradeStatus.GRADED,
            passed=False,
            passed_variants=False if self.on_variants else None,
            passed_extra=False if self.hidden and self.hidden.extra.place else None,
            reason="",
            basis=self.basis,
            oracle_fault=self.oracle_fault,
            trusted=self.calibration.trusted,
            fresh=self.calibration.fresh,
            checks_total=self.calibration.variants[0].checks,
        )


_A_MOMENT = 0.25  # timeouts
_WITH_NO_ANSWERS = (Failure.NO_CODE, Failure.SYNTAX, Failure.LOAD, Failure.ONLY_INSIDE)
_LIMITS = (Ending.TIMEOUT, Ending.MEMORY)


@dataclass(frozen=True, slots=True)
class _Results:
    """One variant's result with the calls in the script's order, and with them shuffled too."""

    in_order: VariantResult
    guarded: VariantResult


class Grading:
    """Grades one repair. Unless `thorough`, it stops at the first failure and keeps no observations.

    With `partial`, a repair that fails is also given its `credit`.
    """

    def __init__(self, code: str, exam: Exam, *, thorough: bool = False, partial: bool = False) -> None:
        self._code = code
        self._exam = exam
        self._calibration = exam.calibration
        self._rig = exam.calibration.rig
        self._thorough = thorough
        self._partial = partial
        self._accepted: set[Call] = set()

    def grade(self) -> Steps[Grade]:
        failed = replace(self._exam.failed, code=self._code)
        try:
            grade, doubt = yield from repair_runs.with_doubt(self._earned(failed))
            if grade.failure and doubt:  # a pass stands, but a failure may be the machine's
                raise SandboxError(doubt)
        except SandboxError as error:
            return replace(failed, status=GradeStatus.ERROR, reason=str(error))
        return grade

    def _earned(self, failed: Grade) -> Steps[Grade]:
        is_quick = not (self._thorough or self._calibration.trusted)
        grade = self._summed_up(failed, (yield from (self._quickly() if is_quick else self._one_at_a_time())))
        if self._exam.hidden and not grade.failure:
            verdict = yield from self._sitting(self._exam.hidden).verdict()
            grade = replace(grade, basis=verdict.basis or grade.basis)
            if verdict.failure:
                reason = f"every check passes, but {verdict.reason}"
                grade = replace(grade, failure=verdict.failure, reason=reason, feedback=FAILS_HIDDEN)
            else:
                passed_extra = None if grade.passed_extra is None else True
                grade = replace(
                    grade, passed_extra=passed_extra, reason=f"{grade.reason}, and {verdict.reason}"
                )
        if not grade.failure:
            return replace(grade, solved=True, credit=1.0)
        return replace(grade, credit=(yield from self._credit(grade))) if self._partial else grade

    def _credit(self, grade: Grade) -> Steps[float]:
        """A repair that passes every recorded check, but is not solved, loses half a check."""
        checks = min(grade.checks_passed, grade.checks_total - 0.5) / grade.checks_total
        if not (tests := self._exam.hidden):
            return checks
        if grade.failure in _WITH_NO_ANSWERS:
            return 0.0
        return credit(checks, (yield from self._sitting(tests).answers()), tests.extra.tests)

    def _sitting(self, tests: Hidden) -> Sitting:
        return Sitting(self._code, self._calibration, tests, self._accepted)

    def _summed_up(self, failed: Grade, results: Sequence[_Results]) -> Grade:
        recorded = results[0].in_order
        variants = tuple(sorted((item.guarded for item in results), key=lambda result: result.n or 0))
        chief = next((result for result in (recorded, *variants) if not result.passed), None)
        grade = replace(
            failed,
            passed=recorded.passed,
            passed_variants=None if failed.passed_variants is None else chief is None,
            checks_passed=recorded.checks_passed,
            checks_total=recorded.checks_total,
            recorded=recorded if self._thorough else None,
            variants=variants if self._thorough and (recorded.passed or len(variants) > 1) else (),
        )
        if chief is None:
            return replace(grade, reason=_passing(variants if grade.passed_variants else ()))
        reason = (
            chief.reason if chief is recorded or chief.n is None else f"with N = {chief.n}, {chief.reason}"
        )
        # A repair that was told of the other variants could pass them by parroting.
        is_quotable = chief.n == recorded.n or chief.feedback == DEPENDS_ON_ORDER
        feedback = chief.feedback if is_quotable else FAILS_VARIANT.format(chief.failure)
        return replace(grade, failure=chief.failure, reason=reason, feedback=feedback)

    def _quickly(self) -> Steps[list[_Results]]:
        """Grade in as few runs as possible.

        A right repair takes two: one inside and one replay, for all variants.
        """
        endings = yield from repair_runs.inside(self._rig, self._code, self._calibration.variants)
        recorded, *others = begun = self._calibration.variants[: len(endings)]
        passing = [variant for variant in begun if endings[variant.n] is None]
        confirmed = yield from self._confirmed(passing)

        def settled(variant: Variant) -> Steps[_Results]:
            return confirmed.get(variant.n) or (yield from self._apart(variant, endings[variant.n]))

        first = yield from settled(recorded)
        return [first, *(yield from together(map(settled, others if first.guarded.passed else ())))]

    def _one_at_a_time(self) -> Steps[list[_Results]]:
        recorded, *others = self._calibration.variants
        first = yield from self._alone(recorded)
        has_made_all_checks = len(first.in_order.observations) >= recorded.checks
        goes_on = first.in_order.passed or (self._thorough and has_made_all_checks)
        return [first, *(yield from together(map(self._alone, others if goes_on else ())))]

    def _alone(self, variant: Variant) -> Steps[_Results]:
        if self._calibration.trusted:
            run = yield from repair_runs.ran(self._rig.trusting(self._code, variant.n))
            result = judged(run, Logbook(), variant, self._code)
            return _Results(result, result)
        endings = yield from repair_runs.inside(self._rig, self._code, [variant])
        return (yield from self._apart(variant, endings[variant.n]))

    def _confirmed(self, variants: Sequence[Variant]) -> Steps[dict[int | None, _Results]]:
        """A pass for each variant, if a replay shows that the repair gives the known answers; else {}."""
        passes = self._calibration.passes
        if not variants or any(variant.n not in passes for variant in variants):
            return {}
        known = [(variant, passes[variant.n].transcript) for variant in variants]
        if self._calibration.fresh:
            shuffled = (call for variant, told in known for call in told.shuffled(self._code, variant.n))
            replays = [all_at_once(shuffled)]
            if any(told.may_tell_answers(variant.asked_of_broken) for variant, told in known):
                replays.append(one_by_one(exchange for _, told in known for exchange in told.exchanges))
        else:  # calls may depend on state, so each variant starts afresh
            replays = [
                one_by_one(told.exchanges)
                if told.may_tell_answers(variant.asked_of_broken)
                else all_at_once(told.calls)
                for variant, told in known
            ]
        if not all(
            (
                yield from together(
                    repair_runs.agrees(self._rig, self._code, rounds, REPAIR_TIMEOUTS) for rounds in replays
                )
            )
        ):
            return {}
        self._accepted.update(call for _, told in known for call in told.calls)
        counts = {variant.n: passes[variant.n].checks for variant in variants}
        results = (
            VariantResult(n, "", checks_passed=count, checks_total=count) for n, count in counts.items()
        )
        return {result.n: _Results(result, result) for result in results}

    def _apart(self, variant: Variant, failed_inside: Ending | None) -> Steps[_Results]:
        """Run the repair apart, against the real script. Only this run supplies the details of a failure."""
        if failed_inside in _LIMITS:
            return (yield from self._past_a_limit(variant, failed_inside))
        live = yield from repair_runs.live(self._rig, self._code, variant.n, REPAIR_TIMEOUTS)
        apart = judged(live.run, live.logbook, variant, self._code)
        result = judgement.with_the_inside_run(apart, failed_inside)
        if not result.passed:
            return _Results(result, result)
        transcript = live.logbook.transcript
        self._accepted.update(transcript.calls)
        if self._calibration.fresh:
            order = transcript.shuffled(self._code, variant.n)
            if again := (
                yield from repair_runs.reordered(live.rig, self._code, variant.n, order, REPAIR_TIMEOUTS)
            ):
                guarded = judged(again.run, again.logbook, variant, self._code)
                return _Results(result, result if guarded.passed else judgement.out_of_order(guarded))
        if transcript.is_whole:
            self._calibration.passes.setdefault(variant.n, Pass(transcript, result.checks_total))
        return _Results(result, result)

    def _past_a_limit(self, variant: Variant, limit: Ending | None) -> Steps[_Results]:
        """The result for a repair that met a limit inside.

        It runs apart only briefly, to show how far it gets.
        """
        live = yield from repair_runs.if_possible(
            repair_runs.live(self._rig, self._code, variant.n, _A_MOMENT)
        )
        apart = VariantResult(variant.n, "", checks_total=variant.checks)
        if live:
            apart = judged(live.run, live.logbook, variant, self._code)
        result = judgement.with_the_inside_run(apart, limit)
        return _Results(result, result)


def _passing(variants: Sequence[VariantResult]) -> str:
    if not variants:
        return "every check passes"
    if variants[0].n is None:
        return "every check passes, with the script's one variant"
    return f"every check passes, with N = {', '.join(str(result.n) for result in variants)}"
