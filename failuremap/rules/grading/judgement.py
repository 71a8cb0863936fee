"""What a run with a repair in it shows. Only the record's own script says whether a check passed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from failuremap.model.execution import Ending, Execution
from failuremap.model.grade import VariantResult
from failuremap.model.record import Observation
from failuremap.model.values import brief, contrast
from failuremap.rules.observations import differences
from failuremap.rules.reproduction import last_words, text_of
from failuremap.rules.result import find_result

MOST_CHECKS = 100_000


def observed(exchange: Execution, most: int) -> tuple[Observation, ...]:
    result = find_result(text_of(exchange.stdout))
    return tuple(islice(result.observations(), most)) if result else ()


def end_alike(one: Execution, other: Execution) -> bool:
    """Whether two runs that gave no result stopped for one reason."""
    first, second = ((run.exit_code, last_words(run)) for run in (one, other))
    return one.ending is Ending.EXITED and first == second


def judged(exchange: Execution, n: int | None, checks: int) -> VariantResult:
    """It passes if the script made at least so many `checks`, they all passed, and both sides ended well."""
    observations = observed(exchange, max(checks, MOST_CHECKS))
    return VariantResult(n, _shortfall(exchange, observations, checks), observations)


def infidelity(exchange: Execution, reference: Sequence[Observation]) -> str:
    """How a stage, through the proxy, differs from the same stage in one piece; empty if it does not."""
    if cause := _bad_ending(exchange) or next(iter(exchange.notes), ""):
        return cause
    for item in differences(reference, observed(exchange, len(reference) + 1)):
        if not item.only_rounded:
            return "{} is {} in one piece, and {} through it".format(
                item.subject, *contrast(item.recorded, item.printed, 40)
            )
    return ""


def _shortfall(exchange: Execution, observations: Sequence[Observation], checks: int) -> str:
    if cause := _bad_ending(exchange):
        return cause
    note = exchange.notes[-1] if exchange.notes else ""
    if len(observations) < checks:
        cause = note or last_words(exchange)[:200]
        return f"{cause}; {len(observations)} of {checks} checks were made".removeprefix("; ")
    if failing := [item for item in observations if item.passed is not True]:
        actual, expected = contrast(failing[0].actual, failing[0].expected, 60)
        first = f"{brief(failing[0].check)} gave {actual}, not {expected}"
        return f"{len(failing)} of {len(observations)} checks fail: {first}; {note}".removesuffix("; ")
    if exchange.exit_code != 0:
        return note or f"the script exited with status {exchange.exit_code}"
    return note  # a stand-in for a value can pass a check such as `!=`, which the value itself would fail


def _bad_ending(exchange: Execution) -> str:
    for name, run in (("repair", exchange.repair), ("script", exchange)):
        if run is not None and run.ending is not Ending.EXITED:
            return f"{run.ending}: the {name}: {run.cause}"
    return ""
