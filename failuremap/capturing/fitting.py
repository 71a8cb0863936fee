"""Fitting checks and an attempt to the stages of a new case. All of their code runs confined."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from failuremap.authoring.new_case import harness, whole_harness
from failuremap.capturing.bundling.stage_programs import Program, bound_otherwise, reserved_by
from failuremap.capturing.captured_calls import Calls, LeftOut
from failuremap.capturing.check_choice import USUAL_STEPS, Check, distinct, fault_in, within_limits
from failuremap.capturing.prose import Mutation
from failuremap.errors import RefusedError
from failuremap.grading.mutation_runs import answer_to, unreadable
from failuremap.guest import requests
from failuremap.guest.requests import CapturedCall, CapturedUses, ObstacleError, RecordCode, Trial, Usage
from failuremap.pools.steps import Steps, together
from failuremap.sandbox.options import RunOptions

SEEDS = range(5)  # those under which the gate runs a record
_CALLS_AT_ONCE = 500
_WORK = "making the case"
_A = TypeVar("_A", bound=tuple[Any, ...])


class Fitting:
    """`left_out` gains each call that becomes no check."""

    def __init__(self, programs: Mapping[str, Program], options: RunOptions) -> None:
        self._target = programs["fixed"].target
        self.left_out: list[LeftOut] = []
        self._options = options
        self._stages = requests.Stages(
            programs={stage: program.text for stage, program in programs.items()},
            for_checks={stage: program.for_checks for stage, program in programs.items()},
            harness=harness(),
        )
        texts = [text for program in programs.values() for text in (program.text, program.for_checks)]
        self._taken = tuple(sorted(reserved_by(whole_harness(), *texts)))
        self._not_modules = tuple(sorted(bound_otherwise(*texts)))

    def checks(self, calls: Calls) -> Steps[list[Check]]:
        """Turn calls into checks that `fixed` passes, and that come out the same in every run."""
        written, unwritable = yield from self._written(calls, is_strict=False)
        self.left_out += unwritable
        checks = yield from self._settled(written, SEEDS[:1])
        if not any(check.is_failed_by("broken") for check in checks):
            telling = yield from self._strict_and_failed(calls)
            replaced = {check.number for check in telling if not check.forms[0].is_extra}
            checks = [*(check for check in checks if check.number not in replaced), *telling]
        checks, beyond = within_limits(checks)
        self.left_out += beyond
        quick = yield from self._settled([check for check in checks if check.is_quick], SEEDS)
        slow = [check for check in checks if not check.is_quick]
        return sorted([*quick, *slow], key=lambda check: (check.number, check.forms[0].is_extra))

    def attempts(self, checks: Sequence[Check]) -> Steps[list[tuple[str, Mutation]]]:
        """Mutants of `broken` that could be the attempt, the best first.

        They are tried only on the quick checks, if one of those shows the bug.
        """
        quick = [check for check in checks if check.is_quick]
        used = quick if any(check.is_failed_by("broken") for check in quick) else checks
        failing, passing = (
            tuple(
                (_standing_alone(check), check.steps)
                for check in used
                if check.is_failed_by("broken") is fails
            )
            for fails in (True, False)
        )
        found = yield from self._answer(
            requests.FindAttempts(self._stages, failing, passing), requests.Attempts
        )
        return [(text, Mutation(old, new)) for text, old, new in found.best_first]

    def _strict_and_failed(self, calls: Calls) -> Steps[list[Check]]:
        """For each call, the first of its strict forms that `broken` fails, if there is one."""
        pending, _ = yield from self._written(calls, is_strict=True)
        failed = []
        while pending := [check for check in pending if check.forms]:
            settled = yield from self._settled(pending, SEEDS[:1], quietly=True)
            failed += [check for check in settled if check.is_failed_by("broken")]
            pending = [
                Check(check.number, check.label, check.forms[1:])
                for check in settled
                if not check.is_failed_by("broken")
            ]
        return [
            replace(check, label=f"{check.label}, again") if check.forms[0].is_extra else check
            for check in failed
        ]

    def _written(self, calls: Calls, *, is_strict: bool) -> Steps[tuple[list[Check], list[LeftOut]]]:
        expressions, checks, unwritable = dict(calls.definitions.expressions), [], []
        shares = (
            requests.WriteForms(self._stages, share, is_strict, expressions, self._taken, self._not_modules)
            for share in _shares(list(map(_as_a_message, calls.entries)))
        )
        answers = yield from together(self._answer(share, requests.Written) for share in shares)
        labels = distinct(entry["label"] for entry in calls.entries)
        every = [forms for answer in answers for forms in answer.forms]
        if len(every) != len(calls.entries):
            raise RefusedError(unreadable(_WORK, "it is not of the calls that were sent"))
        for number, (label, forms) in enumerate(zip(labels, every, strict=True)):
            if isinstance(forms, str):
                unwritable.append(LeftOut(label, forms))
            else:
                checks.append(Check(number, label, forms))
        return checks, unwritable

    def _settled(self, pending: list[Check], seeds: range, *, quietly: bool = False) -> Steps[list[Check]]:
        """Give each check its first usable form.

        One with none is left out, for the fault of its first form.
        """
        settled, first_faults = [], dict[int, str]()
        while pending:
            by_seed = yield from together(self._tried(pending, seed) for seed in seeds)
            tried, pending = pending, []
            for check, trials in zip(tried, zip(*by_seed, strict=True), strict=True):
                if not (fault := fault_in(trials)):
                    settled.append(replace(check, trial=trials[0]))
                    continue
                reason = first_faults.setdefault(check.number, fault[0])
                if fault[1] and check.forms[1:]:
                    pending.append(replace(check, forms=check.forms[1:]))
                elif not quietly:
                    self.left_out.append(LeftOut(check.label, reason))
        return sorted(settled, key=lambda check: check.number)

    def _tried(self, checks: Sequence[Check], seed: int) -> Steps[list[Trial]]:
        answers = yield from together(
            self._answer(requests.TryChecks(self._stages, share, USUAL_STEPS), requests.Tried, seed)
            for share in _shares(list(map(_standing_alone, checks)))
        )
        trials = [trial for answer in answers for trial in answer.trials]
        if len(trials) != len(checks) or not all(map(self._is_whole, trials)):
            raise RefusedError(unreadable(_WORK, "it is not of the checks that were sent"))
        return trials

    def _is_whole(self, trial: Trial) -> bool:
        fixed = trial.outcomes.get("fixed")
        return fixed is not None and (
            not fixed.passed or trial.outcomes.keys() == self._stages.programs.keys()
        )

    def _answer(self, request: tuple[Any, ...], kind: type[_A], seed: int = 0) -> Steps[_A]:
        record = RecordCode(self._target)
        try:
            return (yield from answer_to(request, kind, record, _WORK, self._options, seed))
        except ObstacleError as error:
            raise RefusedError(str(error)) from None


def _as_a_message(entry: Mapping[str, Any]) -> CapturedCall | CapturedUses | str:
    """A file of calls may have further keys, which are left out."""
    if "plain" in entry:
        return str(entry["plain"])
    usage = Usage(**{key: value for key, value in entry.get("usage", {}).items() if key in Usage._fields})
    kind: Any = CapturedUses if "method" in entry else CapturedCall
    message: CapturedCall | CapturedUses = kind(
        **{key: value for key, value in entry.items() if key in kind._fields} | {"usage": usage}
    )
    return message


def _standing_alone(check: Check) -> str:
    return "".join(f"import {name}\n" for name in check.forms[0].imports) + check.text


def _shares(items: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [tuple(items[start : start + _CALLS_AT_ONCE]) for start in range(0, len(items), _CALLS_AT_ONCE)]
