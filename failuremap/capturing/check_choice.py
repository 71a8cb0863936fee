"""Which calls become the checks of a new case, and the lines that they are written as."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from failuremap.capturing.captured_calls import LeftOut
from failuremap.guest.requests import Form, Trial

USUAL_STEPS = 100_000  # the harness's own `STEPS`
# Packing runs the checks some twenty times, and `fmap try` takes a stage apart up to 100,000 characters.
_MOST_CHECKS, _MOST_CHARACTERS, _MOST_STEPS = 200, 60_000, 3_000_000
_LONGEST_LABEL, _WIDTH = 120, 110


@dataclass(frozen=True, slots=True)
class Check:
    """The check for call `number`. The first of its `forms` is in use, and the rest are fallbacks."""

    number: int
    label: str
    forms: Sequence[Form]
    trial: Trial | None = None

    @property
    def text(self) -> str:
        return _text_of(self.forms[0], self.label, self.trial.limit if self.trial else USUAL_STEPS)

    @property
    def steps(self) -> int:
        return self.trial.steps if self.trial else 0

    @property
    def cost(self) -> int:
        """The cost in steps. A hang counts for only half of its limit, since its steps are mostly cheap."""
        hangs = self.trial and any(outcome.hangs for outcome in self.trial.outcomes.values())
        return self.trial.limit // 2 if self.trial and hangs else self.steps

    @property
    def is_quick(self) -> bool:
        return self.steps <= USUAL_STEPS // 5

    def is_failed_by(self, stage: str) -> bool:
        outcome = self.trial and self.trial.outcomes.get(stage)
        return bool(outcome and not outcome.passed)


def distinct(labels: Iterable[str]) -> Iterator[str]:
    """The labels, cut short and made distinct: a test that makes several calls gets `#1`, `#2` and so on."""
    cut = [label[:_LONGEST_LABEL] for label in labels]
    totals, so_far = Counter(cut), Counter[str]()
    for label in cut:
        so_far[label] += 1
        yield f"{label} #{so_far[label]}" if totals[label] > 1 else label


def fault_in(trials: Sequence[Trial]) -> tuple[str, bool] | None:
    """Why a form cannot be used, from a trial under each seed; and whether another form might do."""
    for steps, fixed in ((trial.steps, trial.outcomes["fixed"]) for trial in trials):
        if fixed.hangs and steps >= USUAL_STEPS:
            return "fixed takes too long over it; a higher --timeout allows more", False
        if not fixed.passed:
            return f"fixed does not give the recorded answer, but {fixed.actual}", True
    for stage in trials[0].outcomes:
        if any(trial.outcomes[stage].is_stuck for trial in trials):
            return (
                f"{stage} takes time or memory, or prints, in a way that a count of steps cannot cut short",
                False,
            )
        if trials[0].outcomes[stage].expected_digest not in (
            None,
            trials[0].outcomes["fixed"].expected_digest,
        ):
            return f"its values cannot be made with the classes as {stage} has them", False
        if len({trial.outcomes[stage].actual_digest for trial in trials}) > 1:
            return f"what {stage} gives differs from run to run", True
    return None


def within_limits(checks: Sequence[Check]) -> tuple[list[Check], list[LeftOut]]:
    """The checks that fit a new case's limits, and those left out.

    Checks that `broken` fails and passes are taken in turn, cheap ones first. One that it fails is always
    kept.
    """
    by_cost = sorted(checks, key=lambda check: check.cost // USUAL_STEPS + len(check.text) // 2_000)
    turns = Counter[bool]()

    def turn(check: Check) -> tuple[int, bool]:
        turns[is_failed := check.is_failed_by("broken")] += 1
        return turns[is_failed], not is_failed

    kept: list[Check] = []
    left_out, characters, steps = [], 0, 0
    for check in sorted(by_cost, key=turn):
        if len(kept) == _MOST_CHECKS:
            left_out.append(LeftOut("the tests", f"a case starts with at most {_MOST_CHECKS} checks"))
        elif kept and characters + len(check.text) > _MOST_CHARACTERS:
            left_out.append(LeftOut(check.label, "it would make the script too long"))
        elif kept and steps + check.cost > _MOST_STEPS:
            left_out.append(
                LeftOut(check.label, f"it would make the script too slow, at {check.cost:,} steps")
            )
        else:
            kept.append(check)
            characters, steps = characters + len(check.text), steps + check.cost
    return sorted(kept, key=lambda check: check.number), left_out


def imports_for(checks: Iterable[Check]) -> str:
    forms = [check.forms[0] for check in checks]
    used = {name for form in forms for name in form.imports if f"{name}." in _text_of(form, "")}
    return "".join(f"import {name}\n" for name in sorted(used))


def lines_of(checks: Iterable[Check]) -> str:
    """The text of the checks. One that needs lines of set-up has blank lines around it."""
    texts = (f"\n{check.text}\n" if check.forms[0].lines else check.text for check in checks)
    return "".join(texts).replace("\n\n\n", "\n\n").strip("\n") + "\n"


def _text_of(form: Form, label: str, limit: int = USUAL_STEPS) -> str:
    parts = [repr(label), f"lambda: {form.actual}", form.expected]
    parts += [f"steps={limit:_}"] * (limit != USUAL_STEPS)
    line = f"check({', '.join(parts)})"
    if len(line) > _WIDTH:
        line = "".join(["check(\n", *(f"    {part},\n" for part in parts), ")"])
    return "\n".join([*form.lines, line]) + "\n"
