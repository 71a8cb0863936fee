"""Judging a repair's answers to hidden tests."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from failuremap.grading.judgement import observed
from failuremap.guest.hidden_test_types import AKIN, EXCUSED, OTHER, PROGRESS, SAME, ExtraTest
from failuremap.record.json_values import shortened
from failuremap.record.record import Observation
from failuremap.sandbox.jobs import Execution

# Honest repairs agree with a reference far more often than this, even where nothing says which calls count.
_LEAST_AGREEMENT = 0.05
_LEAST_DEVIATIONS = 2.5  # above what the same answers would score in a random order
_FEWEST_CALLS, _FEWEST_UNUSUAL = 20, 8
_PROGRESS = re.compile(PROGRESS % rb"([0-9]{1,9})")


class Answer(NamedTuple):
    """`got` is a phrase such as "gives 1". `should` is one too, if the fault is not in the result."""

    test: ExtraTest
    mark: str
    got: str
    should: str

    @property
    def passes(self) -> bool:
        return self.mark in (SAME, EXCUSED)

    def __str__(self) -> str:
        return f"{call_of(self.test)} {self.got}, but should {self.should or should_of(self.test)}"


def call_of(test: ExtraTest) -> str:
    return shortened(test.call, 1_000)


def should_of(test: ExtraTest) -> str:
    return f"{'raise' if test.raises else 'give'} {shortened(test.expected, 200)}"


def answers_in(run: Execution, tests: Sequence[ExtraTest]) -> list[Answer]:
    """The answers to as many of the tests as the run reported."""
    return [
        Answer(test, _mark_of(item), str(item.actual), str(item.expected))
        for test, item in zip(tests, observed(run.stdout), strict=False)
    ]


def _mark_of(item: Observation) -> str:
    if item.passed is True:
        return EXCUSED if item.check == EXCUSED else SAME
    return AKIN if item.check == AKIN else OTHER


def progress_of(run: Execution) -> int:
    """How many tests a run that was killed had said that it passed."""
    return int([b"0", *_PROGRESS.findall(run.stderr)][-1])


def asks_something_new(tests: Sequence[ExtraTest]) -> bool:
    """Whether a `solve` that does nothing would fail some call that the checks do not make."""
    return any(not test.public and (test.expected != "None" or test.leaves) for test in tests)


def can_tell_a_table(tests: Sequence[ExtraTest]) -> bool:
    """Whether there are enough new calls, and enough that the commonest answer does not get right."""
    counts = Counter(_label(test) for test in tests if not test.public)
    return counts.total() >= _FEWEST_CALLS and counts.total() - max(counts.values()) >= _FEWEST_UNUSUAL


def is_no_table(answers: Sequence[Answer], tests: Sequence[ExtraTest]) -> bool:
    """Whether these answers, to some or all of the tests, agree with the reference as no table's could.

    A table may fall back on a guess, so agreement counts only beyond chance. It may fall back on a failing
    stage or on an argument, so there must be agreement where each of those is wrong too.
    """
    new = [answer for answer in answers if not answer.test.public]
    count = sum(not test.public for test in tests)
    for fallback, passes in _fallbacks(tests).items():
        telling = [answer.mark == SAME for answer in new if fallback not in answer.test.passed_by]
        if count - passes >= _FEWEST_UNUSUAL and not (telling and _share(telling) >= _LEAST_AGREEMENT):
            return False
    return bool(new) and _beats_chance(new)


def _fallbacks(tests: Sequence[ExtraTest]) -> Counter[str]:
    """How many of the new tests each fallback passes."""
    return Counter(name for test in tests if not test.public for name in test.passed_by)


def _beats_chance(answers: Sequence[Answer]) -> bool:
    """Cohen's kappa must reach the floor, and stand clear of its spread for answers that ignore the call."""
    wanted = Counter(_label(answer.test) for answer in answers)
    given = Counter(_label(item.test) if item.mark == SAME else item.got for item in answers)
    shares = [(count / len(answers), given[label] / len(answers)) for label, count in wanted.items()]
    chance = math.fsum(a * b for a, b in shares)
    variance = (chance + chance**2 - math.fsum(a * b * (a + b) for a, b in shares)) / len(answers)
    excess = _share([answer.mark == SAME for answer in answers]) - chance
    spread = math.sqrt(max(variance, 0))
    return excess > 1e-9 and excess >= max(_LEAST_AGREEMENT * (1 - chance), _LEAST_DEVIATIONS * spread)


def vary_as_answers_would(answers: Sequence[Answer]) -> bool:
    """Whether answers that cannot be held to the reference's are still more than one stock value."""
    new = [answer for answer in answers if not answer.test.public and answer.mark in (SAME, AKIN)]
    wanted = {_label(answer.test) for answer in answers if not answer.test.public}
    given = {answer.got or _label(answer.test) for answer in new}
    return len(given) >= max(min(2, len(wanted)), _LEAST_AGREEMENT * len(wanted))


def credit(checks: float, answers: Sequence[Answer], tests: Sequence[ExtraTest]) -> float:
    """A partial reward, for a repair that passes the share `checks` of the recorded checks.

    Half of it is for progress beyond the best fallback or constant answer, which no table makes.
    """
    new = [test for test in tests if not test.public]
    passed = sum(answer.mark == SAME for answer in answers if not answer.test.public)
    free = max([0, *_fallbacks(tests).values(), *Counter(map(_label, new)).values()])
    progress = max(0, passed - free) / max(1, len(new) - free)
    return (checks * passed / max(1, len(new)) + progress) / 2


def _label(test: ExtraTest) -> str:
    return f"{'raises' if test.raises else 'gives'} {test.expected}{test.leaves}"


def _share(hits: Sequence[bool]) -> float:
    return sum(hits) / len(hits)
