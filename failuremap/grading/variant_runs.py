"""Running one repair on a record's variants. It must pass both inside the script and apart from it.

Inside shows what plain Python would do, but a repair can forge it. Apart shows that the pass was earned.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from failuremap.grading import repair_runs
from failuremap.grading.calibration import REPAIR_TIMEOUTS, Calibration, KnownPass
from failuremap.grading.call_log import Logbook
from failuremap.grading.grades import VariantResult
from failuremap.grading.judgement import Variant, judged, out_of_order, with_the_inside_run
from failuremap.grading.transcripts import Call, Transcript, all_at_once, one_by_one
from failuremap.pools.steps import Steps, together
from failuremap.sandbox.jobs import Ending, Round

_BRIEF_RUN_SHARE = 0.25  # of --timeout


class VariantOutcome(NamedTuple):
    """One variant's result with the calls in the script's order, and with them shuffled too."""

    in_order: VariantResult
    also_shuffled: VariantResult


class VariantRuns:
    """`accepted` gathers the repair's messages in the runs that it passes."""

    def __init__(self, code: str, calibration: Calibration) -> None:
        self.accepted: set[Call] = set()
        self._code = code
        self._calibration = calibration
        self._jobs = calibration.jobs

    def outcomes(self, *, thorough: bool) -> Steps[list[VariantOutcome]]:
        """The recorded variant's outcome comes first. Unless `thorough`, a failure may end the list."""
        if self._calibration.apart_only:
            return [(yield from self._apart(self._calibration.variants[0], None))]
        if not thorough and not self._calibration.trusted:
            return (yield from self._in_few_runs())
        recorded, *others = self._calibration.variants
        first = yield from self._alone(recorded)
        has_made_all_checks = len(first.in_order.observations) >= recorded.checks
        goes_on = first.in_order.passed or (thorough and has_made_all_checks)
        return [first, *(yield from together(map(self._alone, others if goes_on else ())))]

    def _in_few_runs(self) -> Steps[list[VariantOutcome]]:
        """A right repair takes two runs for all the variants: one inside, and one replay."""
        endings = yield from repair_runs.inside(self._jobs, self._code, self._calibration.variants)
        recorded, *others = begun = self._calibration.variants[: len(endings)]
        confirmed = yield from self._confirmed([variant for variant in begun if endings[variant.n] is None])

        def settled(variant: Variant) -> Steps[VariantOutcome]:
            return confirmed.get(variant.n) or (yield from self._apart(variant, endings[variant.n]))

        first = yield from settled(recorded)
        return [first, *(yield from together(map(settled, others if first.also_shuffled.passed else ())))]

    def _alone(self, variant: Variant) -> Steps[VariantOutcome]:
        if self._calibration.trusted:
            run = yield from repair_runs.ran(self._jobs.trusting(self._code, variant.n))
            result = judged(run, Logbook(), variant, self._code)
            return VariantOutcome(result, result)
        endings = yield from repair_runs.inside(self._jobs, self._code, [variant])
        return (yield from self._apart(variant, endings[variant.n]))

    def _confirmed(self, variants: Sequence[Variant]) -> Steps[dict[int | None, VariantOutcome]]:
        """A pass for each variant, if a replay shows that the repair gives the known answers; else {}."""
        passes = self._calibration.passes
        if not variants or any(variant.n not in passes for variant in variants):
            return {}
        known = [(variant, passes[variant.n].transcript) for variant in variants]
        replays = (
            repair_runs.agrees(self._jobs, self._code, rounds, REPAIR_TIMEOUTS)
            for rounds in self._replays(known)
        )
        if not all((yield from together(replays))):
            return {}
        self.accepted.update(call for _, transcript in known for call in transcript.calls)
        counts = {variant.n: passes[variant.n].checks for variant in variants}
        results = (
            VariantResult(n, "", checks_passed=count, checks_total=count) for n, count in counts.items()
        )
        return {result.n: VariantOutcome(result, result) for result in results}

    def _replays(self, known: Sequence[tuple[Variant, Transcript]]) -> list[list[Round]]:
        """The rounds of each run that it takes to replay these transcripts."""
        if not self._calibration.fresh:  # calls may depend on state, so each variant gets a new process
            return [
                one_by_one(transcript.exchanges)
                if transcript.may_tell_answers(variant.asked_of_broken)
                else all_at_once(transcript.calls)
                for variant, transcript in known
            ]
        calls: list[Call] = []
        for variant, transcript in known:
            answered = set(calls)  # a call that an earlier variant makes too has nothing more to show
            calls += (call for call in transcript.shuffled(self._code, variant.n) if call not in answered)
        shuffled = all_at_once(calls)
        if any(transcript.may_tell_answers(variant.asked_of_broken) for variant, transcript in known):
            return [shuffled, one_by_one(item for _, transcript in known for item in transcript.exchanges)]
        return [shuffled]

    def _apart(self, variant: Variant, failed_inside: Ending | None) -> Steps[VariantOutcome]:
        """Run the repair apart, against the real script. Only this run supplies the details of a failure."""
        if failed_inside in (Ending.TIMEOUT, Ending.MEMORY):
            result = with_the_inside_run((yield from self._briefly_apart(variant)), failed_inside)
            return VariantOutcome(result, result)
        apart = yield from repair_runs.apart(self._jobs, self._code, variant.n, REPAIR_TIMEOUTS)
        result = with_the_inside_run(judged(apart.run, apart.logbook, variant, self._code), failed_inside)
        if not result.passed:
            return VariantOutcome(result, result)
        transcript = apart.logbook.transcript
        self.accepted.update(transcript.calls)
        if self._calibration.fresh:
            order = transcript.shuffled(self._code, variant.n)
            again = yield from repair_runs.reordered(
                apart.jobs, self._code, variant.n, order, REPAIR_TIMEOUTS
            )
            if again:
                shuffled = judged(again.run, again.logbook, variant, self._code)
                return VariantOutcome(result, result if shuffled.passed else out_of_order(shuffled))
        if transcript.is_whole:
            self._calibration.passes.setdefault(variant.n, KnownPass(transcript, result.checks_total))
        return VariantOutcome(result, result)

    def _briefly_apart(self, variant: Variant) -> Steps[VariantResult]:
        """Show how far a repair gets that has met a limit inside."""
        apart = yield from repair_runs.if_possible(
            repair_runs.apart(self._jobs, self._code, variant.n, _BRIEF_RUN_SHARE)
        )
        if apart is None:
            return VariantResult(variant.n, "", checks_total=variant.checks)
        return judged(apart.run, apart.logbook, variant, self._code)
