"""Judging a run of a script with a repair. Only the record's own script says whether a check passed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

from failuremap.grading.call_log import Logbook
from failuremap.grading.feedback import DEPENDS_ON_ORDER, SEEN_ONLY_INSIDE, of_a_run, sentence, traceback
from failuremap.grading.grades import Failure, VariantResult
from failuremap.grading.inside_only import InsideOnly, as_far_as_seen
from failuremap.guest.grading_messages import MARKER
from failuremap.record.json_values import brief, contrast
from failuremap.record.printed_result import find_result
from failuremap.record.record import Observation
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.verifying.reproduction import last_words, text_of

_MOST_CHECKS = 1_000_000
_LARGEST_REMEMBERED = 1 << 14
_LONGEST_PRINTS = 20_000
_FAILURE_OF_ENDING = {
    Ending.EXITED: Failure.WRONG,
    Ending.TIMEOUT: Failure.TIMEOUT,
    Ending.MEMORY: Failure.MEMORY,
}


@dataclass(frozen=True, slots=True)
class Variant:
    """What a repair is held to for one value of `N`.

    The script must make at least `checks` checks, or a repair could pass by giving it nothing to check.
    `inside_only` has the parts of checks that a run apart cannot see. `asked_of_broken` has the calls that
    the script makes when it runs `broken`.
    """

    n: int | None
    checks: int
    inside_only: InsideOnly = field(default_factory=dict)
    asked_of_broken: frozenset[bytes] = frozenset()


def failure_of(ending: Ending) -> Failure:
    return _FAILURE_OF_ENDING.get(ending, Failure.CRASH)


def observed(stdout: bytes) -> tuple[Observation, ...]:
    result = find_result(text_of(stdout))
    return tuple(islice(result.observations(), _MOST_CHECKS)) if result else ()


def all_pass(observations: Sequence[Observation], least: int) -> bool:
    return len(observations) >= least and all(item.passed is True for item in observations)


def end_alike(one: Execution, other: Execution) -> bool:
    """Whether two runs that printed no result stopped for the same reason."""
    first, second = ((run.exit_code, last_words(run)) for run in (one, other))
    return one.ending is Ending.EXITED and first == second


def passes_inside(run: Execution, variants: Sequence[Variant]) -> list[bool]:
    """Whether each variant that the inside run began has passed.

    The run goes on to the next variant only after an exit of 0, so its exit code is that of the last.
    """
    outputs = run.stdout.split(MARKER, len(variants) - 1)
    passes = [
        (_remembered_pass if len(output) <= _LARGEST_REMEMBERED else _shows_a_pass)(output, variant.checks)
        for output, variant in zip(outputs, variants, strict=False)
    ]
    return [*passes[:-1], passes[-1] and run.exit_code == 0]


def _shows_a_pass(stdout: bytes, least: int) -> bool:
    return all_pass(observed(stdout), least)


_remembered_pass = lru_cache(maxsize=256)(_shows_a_pass)  # all right repairs of a task print the same


def judged(run: Execution, logbook: Logbook, variant: Variant, code: str) -> VariantResult:
    """The result for one variant, from a run apart or from a script that has a trusted repair in it."""
    observations = as_far_as_seen(observed(run.stdout), variant.inside_only)
    prints = text_of(run.partner.stdout + run.partner.stderr) if run.partner else ""
    result = VariantResult(
        variant.n,
        "",
        observations,
        checks_passed=sum(item.passed is True for item in observations),
        checks_total=max(len(observations), variant.checks),
        prints=prints[:_LONGEST_PRINTS],
    )
    failure, cause, detail = _shortfall(run, logbook, variant, observations)
    if failure is None:
        return result
    return replace(
        _short_of_full(result),
        failure=failure,
        reason="; ".join(filter(None, (cause + detail, logbook.uncrossed))),
        feedback=of_a_run(cause, logbook.uncrossed, observations, logbook, code),
        traceback=traceback(logbook, code),
    )


def with_the_inside_run(apart: VariantResult, failed_by: Ending | None) -> VariantResult:
    """Combine the result of the run apart with that of the inside run. `failed_by` is None if that passed.

    Inside, a repair can read the answers and write anything, so nothing from that run is quoted.
    """
    if failed_by is None:
        return apart if apart.passed else replace(apart, failure=Failure.ONLY_INSIDE)
    failure = failure_of(failed_by)
    if not apart.passed and (failure is apart.failure or failure not in (Failure.TIMEOUT, Failure.MEMORY)):
        return apart
    words = SEEN_ONLY_INSIDE[failure]
    return replace(_short_of_full(apart), failure=failure, reason=words, feedback=sentence(words))


def out_of_order(result: VariantResult) -> VariantResult:
    """Blame the order of calls for a failure: the repair passed, but failed once its calls were shuffled."""
    reason = f"its answers depend on the order of the calls: {result.reason}"
    return replace(result, failure=Failure.WRONG, reason=reason, feedback=DEPENDS_ON_ORDER)


def _short_of_full(result: VariantResult) -> VariantResult:
    return replace(result, checks_passed=min(result.checks_passed, result.checks_total - 1))


def _shortfall(
    run: Execution, logbook: Logbook, variant: Variant, observations: Sequence[Observation]
) -> tuple[Failure | None, str, str]:
    """Why the run failed, as (kind, cause, detail). The kind is None if it passed.

    The detail continues the cause's sentence. It may quote an expected value, so it is not for feedback.
    """
    for name, side in (("repair", run.partner), ("script", run)):
        if side is not None and side.ending is not Ending.EXITED:
            return (failure_of(side.ending), f"{side.ending}: the {name}: {side.cause}", "")
    made = f"{len(observations)} of {max(len(observations), variant.checks)} checks were made"
    if stop := logbook.stop:
        return logbook.failure, stop.cause, f"{': ' * bool(stop.detail)}{stop.detail}; {made}"
    if len(observations) < variant.checks:
        return Failure.WRONG, f"only {made}", "" if run.partner else f": {last_words(run)[:200]}"
    if failing := [(position, item) for position, item in enumerate(observations) if item.passed is not True]:
        position, first = failing[0]
        actual, expected = contrast(first.actual, first.expected, 60)
        raised = next((call.raised for call in logbook.calls.get(position, [])[-1:]), "")
        cause = f"{len(failing)} of {len(observations)} checks fail"
        return _failure_by(raised), cause, f": {brief(first.check)} gave {actual}, not {expected}"
    if run.exit_code != 0 and not variant.inside_only:
        return Failure.WRONG, f"the script exited with status {run.exit_code}", ""
    if logbook.uncrossed:  # a stand-in for the value can pass a check such as `!=` that the value would fail
        return Failure.WRONG, "a check cannot be made", ""
    return None, "", ""


def _failure_by(raised: str) -> Failure:
    """The kind of failure, for a check whose last call raised this, or "" for nothing."""
    if not raised:
        return Failure.WRONG
    return Failure.MEMORY if raised.startswith("MemoryError") else Failure.RAISED
