"""Fitting checks and an attempt to the stages of a new case. All of their code runs confined."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from failuremap.authoring.new_case import harness, whole_harness
from failuremap.capturing.bundling.stage_programs import Program, bound_otherwise, reserved_by
from failuremap.capturing.captured_calls import Calls, LeftOut
from failuremap.capturing.check_choice import (
    USUAL_STEPS,
    Check,
    Form,
    Outcome,
    Trial,
    distinct,
    fault_in,
    within_limits,
)
from failuremap.capturing.prose import Mutation
from failuremap.errors import RefusedError
from failuremap.grading.mutation_runs import in_the_lab
from failuremap.pools.steps import Steps, together
from failuremap.sandbox.options import RunOptions

SEEDS = range(5)  # those under which the gate runs a record
_CALLS_AT_ONCE = 500
_FOR_NO_RECORD = {"script": "", "helpers": "", "variants": ()}


class Fitting:
    """`left_out` gains each call that becomes no check."""

    def __init__(self, programs: Mapping[str, Program], options: RunOptions) -> None:
        self.left_out: list[LeftOut] = []
        self._options = options
        self._orders: dict[str, Any] = _FOR_NO_RECORD | {
            "programs": {stage: program.text for stage, program in programs.items()},
            "for_checks": {stage: program.for_checks for stage, program in programs.items()},
            "harness": harness(),
            "steps": USUAL_STEPS,
        }
        texts = [text for program in programs.values() for text in (program.text, program.for_checks)]
        self._names: dict[str, Any] = {
            "taken": sorted(reserved_by(whole_harness(), *texts)),
            "not_modules": sorted(bound_otherwise(*texts)),
        }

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
            [(_standing_alone(check), check.steps) for check in used if check.is_failed_by("broken") is fails]
            for fails in (True, False)
        )
        found = yield from self._lab("find_attempts", failing=failing, passing=passing)
        return [(text, Mutation(old, new)) for text, old, new in found["attempts"]]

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
        answers = yield from together(
            self._lab("write", calls=share, expressions=expressions, is_strict=is_strict, **self._names)
            for share in _shares(calls.entries)
        )
        labels = distinct(entry["label"] for entry in calls.entries)
        every = (forms for answer in answers for forms in answer["forms"])
        for number, (label, forms) in enumerate(zip(labels, every, strict=True)):
            if isinstance(forms, str):
                unwritable.append(LeftOut(label, forms))
            else:
                checks.append(Check(number, label, [Form(**form) for form in forms]))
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
            self._lab("try_checks", seed, checks=list(map(_standing_alone, share)))
            for share in _shares(checks)
        )
        return [
            Trial(
                item["steps"],
                item["limit"],
                {stage: Outcome(*own) for stage, own in item["outcomes"].items()},
            )
            for answer in answers
            for item in answer["trials"]
        ]

    def _lab(self, purpose: str, seed: int = 0, **orders: Any) -> Steps[dict[str, Any]]:
        told = self._orders | orders | {"purpose": purpose}
        findings = yield from in_the_lab("making the case", told, self._options, seed)
        if "obstacle" in findings:
            raise RefusedError(str(findings["obstacle"]))
        return findings


def _standing_alone(check: Check) -> str:
    return "".join(f"import {name}\n" for name in check.forms[0].imports) + check.text


def _shares(items: Sequence[Any]) -> list[list[Any]]:
    return [list(items[start : start + _CALLS_AT_ONCE]) for start in range(0, len(items), _CALLS_AT_ONCE)]
