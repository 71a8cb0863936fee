"""One repair on a record's hidden tests. Nothing from these runs reaches its feedback, or a later repair."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

from failuremap.grading import repair_runs
from failuremap.grading.calibration import REPAIR_TIMEOUTS, Calibration
from failuremap.grading.grades import Basis, Failure
from failuremap.grading.hidden import hidden_judgement
from failuremap.grading.hidden.hidden_judgement import Answer
from failuremap.grading.hidden.stored_tests import ExtraTests
from failuremap.grading.judgement import failure_of
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.transcripts import Call, Exchange, Transcript, all_at_once, one_by_one
from failuremap.guest.grading_messages import HIDDEN_TESTS_HOOK, LOAD_HOOK, TARGET_HOOK
from failuremap.guest.hidden_test_types import AKIN, SAME, ExtraTest
from failuremap.guest.messages import plain
from failuremap.pools.steps import Steps
from failuremap.sandbox.jobs import Ending
from failuremap.sizes import MIB

MOST_ROUNDS = 4  # of one timeout each, for a repair that is slow but gets on
_ENOUGH = 50  # new tests, for such a repair to be judged on those that it has finished
_A_MOMENT = 0.25  # timeouts
# In timeouts. Each call that hangs or exits uses one up, and the last is for a repair that is only slow.
_CLOCKS = (0.1, *[0.02] * 25, 0.1, 0.2, 0.5, REPAIR_TIMEOUTS)
_LARGEST_REPLAY = 4 * MIB  # it travels with the exam to each worker
_MANY = 1 / 3  # of the checks' own calls
_MANY_ANSWERS = "the checks accept other answers than the reference's"
_SCRIPT = """\
{helpers}
{target} = {proxy}
{load}()
observations = []
{checks_of}(globals(), {suite!a}, {stops}, {patience})
print(__import__("json").dumps({{"observations": observations, "passed": True}}))
"""
_PATIENCE = 0.1  # timeouts, between two reports of how far a run has got


@dataclass(frozen=True, slots=True)
class Hidden:
    """Hidden tests. `replay` has messages that pass them all, once some are known. It only saves runs."""

    extra: ExtraTests
    replay: list[Exchange] = field(default_factory=list)

    @property
    def are_plain_calls(self) -> bool:
        """Whether each test is known to be one message, so that none depends on an answer."""
        return not self.extra.observe and len(self.replay) == len(self.extra.tests)


def jobs_for(extra: ExtraTests, jobs: RepairJobs, *, stops: bool) -> RepairJobs:
    """Jobs whose script runs these tests. If `stops`, the script ends at the first new one that fails."""
    script = _SCRIPT.format(
        helpers=jobs.spec.helpers,
        target=jobs.spec.entry_point,
        proxy=TARGET_HOOK,
        load=LOAD_HOOK,
        checks_of=HIDDEN_TESTS_HOOK,
        suite=plain(extra.suite(jobs.spec.entry_point)),
        stops=stops,
        patience=_PATIENCE * jobs.options.timeout,
    )
    return replace(jobs, spec=replace(jobs.spec, checks=script, withheld=()), gives_more=False)


def replay_of(transcript: Transcript) -> list[Exchange]:
    """The messages of a run that passed every test, if they are worth keeping."""
    size = sum(len(sent) + len(received) for sent, received in transcript.exchanges)
    return list(transcript.exchanges) if transcript.is_whole and size <= _LARGEST_REPLAY else []


@dataclass(frozen=True, slots=True)
class Verdict:
    """`reason` continues "every check passes, and" or "but". A `basis` takes the place of the task's."""

    failure: Failure | None
    reason: str
    basis: Basis | None = None


@dataclass(frozen=True, slots=True)
class _Run:
    """The answers that came before the run ended. It met a limit or died if it has a `failure`."""

    answers: list[Answer]
    failure: Failure | None
    transcript: Transcript = field(default_factory=Transcript)
    is_excused: bool = False


class HiddenRuns:
    """`accepted` has the repair's messages in the runs of the record's script that it passed."""

    def __init__(self, code: str, calibration: Calibration, tests: Hidden, accepted: Set[Call]) -> None:
        self._code, self._accepted = code, accepted
        self._calibration = calibration
        self._hidden, self._extra, self._tests = tests, tests.extra, tests.extra.tests

    def verdict(self) -> Steps[Verdict]:
        return (yield from (self._on_every_test() if self._extra.exact else self._on_agreement()))

    def answers(self) -> Steps[list[Answer]]:
        """As many answers as one timeout allows, right or wrong."""
        if self._calibration.trusted:
            return (yield from self._inside(self._tests, stops=False)).answers
        return (yield from self._apart(self._tests, 1, stops=False)).answers

    def _on_every_test(self) -> Steps[Verdict]:
        """A repair could have written what the inside run says, so only the run apart is quoted.

        Where each test is one plain call, the reference's very answers leave nothing for that run to see.
        """
        if self._hidden.are_plain_calls and (yield from self._replays(_A_MOMENT)):
            return self._passing(self._tests)
        inside = yield from self._inside(self._tests, stops=True)
        failure, finished = _failure_in(inside, self._tests), self._tests[: len(inside.answers)]
        unquoted = (
            Verdict(failure, f"a hidden test fails ({failure})") if failure else self._passing(finished)
        )
        if self._calibration.trusted:
            return unquoted
        if failure is Failure.TIMEOUT:  # it runs apart only briefly, to show which call hangs
            rest = self._tests[len(finished) :]
            apart = yield from self._apart(rest, _A_MOMENT, stops=True)
            return Verdict(failure, _why(apart, rest)) if _failure_in(apart, rest) else unquoted
        has_passed_all = not failure and len(finished) == len(self._tests)
        if (
            has_passed_all
            and not self._hidden.are_plain_calls
            and (yield from self._replays(REPAIR_TIMEOUTS))
        ):
            return unquoted
        tests = self._tests if failure else finished
        apart = yield from self._apart(tests, REPAIR_TIMEOUTS, stops=True)
        if self._has_other_right_answers(apart):
            return (yield from self._with_many_answers())
        if _failure_in(apart, tests):
            return Verdict(failure or Failure.ONLY_INSIDE, _why(apart, tests))
        passes = sum(answer.mark == SAME for answer in apart.answers)
        if not (failure or self._hidden.replay) and passes == len(self._tests):
            self._hidden.replay[:] = replay_of(apart.transcript)
        return unquoted

    def _on_agreement(self) -> Steps[Verdict]:
        """A call may be outside the contract, so one that hangs or kills the repair is only passed over."""
        if (yield from self._replays(_CLOCKS[0])):
            return Verdict(None, "it agrees with the reference on new calls")
        answers: list[Answer] = []
        rest = self._tests
        for clock in _CLOCKS:
            run = yield from self._apart(rest, clock, stops=False)
            answers, rest = answers + run.answers, rest[len(run.answers) + 1 :]
            if hidden_judgement.is_no_table(answers, self._tests):
                return Verdict(None, "it agrees with the reference on new calls")
            if self._has_other_right_answers(run) and hidden_judgement.vary_as_answers_would(answers):
                return Verdict(None, f"it answers new calls too; {_MANY_ANSWERS}")
            if not rest:
                break
        new = [answer for answer in answers if not answer.test.public]
        wrong = sorted((item for item in new if not item.passes), key=lambda item: len(item.test.passed_by))
        if not wrong:
            return Verdict(
                run.failure or Failure.WRONG, "it answers too few new calls to show that it is no table"
            )
        agreed = f"{len(new) - len(wrong):,} of {len(new):,} new calls"
        return Verdict(
            Failure.WRONG, f"it agrees with the reference no more than a table could, on {agreed}: {wrong[0]}"
        )

    def _with_many_answers(self) -> Steps[Verdict]:
        """The reference's answer is only one of many, so a test can ask only for an answer of its sort."""
        run = yield from self._apart(self._tests, MOST_ROUNDS, stops=False)
        lenient = [item._replace(mark=SAME) if item.mark == AKIN else item for item in run.answers]
        if failure := _failure_in(replace(run, answers=lenient), self._tests):
            return Verdict(failure, _why(replace(run, answers=lenient), self._tests))
        if not hidden_judgement.vary_as_answers_would(run.answers):
            return Verdict(Failure.WRONG, "it gives a stock answer to new calls")
        return Verdict(
            None, f"it answers {len(run.answers):,} hidden calls; {_MANY_ANSWERS}", Basis.REFERENCE
        )

    def _has_other_right_answers(self, run: _Run) -> bool:
        """Whether the script has accepted the very messages that hidden tests would now refuse.

        Where some check is weak, a few could be wrong answers, and must not excuse a repair from the tests.
        """
        calls = run.transcript.calls if run.transcript.is_whole else ()
        public = [pair for pair in zip(run.answers, calls, strict=False) if pair[0].test.public]
        others = sum(answer.mark == AKIN and call in self._accepted for answer, call in public)
        return others > 0 and others >= _MANY * len(public) * self._extra.leniency.has_weak_checks

    def _passing(self, finished: Sequence[ExtraTest]) -> Verdict:
        left = len(self._tests) - len(finished)
        rest = f"; {left:,} more were not finished, and do not count" if left else ""
        return Verdict(None, f"so do {len(finished):,} hidden tests{rest}")

    def _inside(self, tests: Sequence[ExtraTest], *, stops: bool) -> Steps[_Run]:
        """Run the tests as plain Python would. A slow repair gets a new clock as long as it gets on."""
        passed: list[Answer] = []
        for _ in range(MOST_ROUNDS):
            rest = tests[len(passed) :]
            run = yield from repair_runs.ran(self._jobs(rest, stops).inside(self._code, [None]))
            if run.exit_code == 0:
                return _Run(passed + hidden_judgement.answers_in(run, rest), None)
            passed += (Answer(test, SAME, "", "") for test in rest[: hidden_judgement.progress_of(run)])
            is_getting_on = run.ending is Ending.TIMEOUT and hidden_judgement.progress_of(run) > 0
            if not is_getting_on or len(passed) == len(tests) or tests[len(passed)].large:
                break
        has_done_enough = is_getting_on and sum(not answer.test.public for answer in passed) >= _ENOUGH
        return _Run(passed, failure_of(run.ending), is_excused=has_done_enough)

    def _apart(self, tests: Sequence[ExtraTest], timeouts: float, *, stops: bool) -> Steps[_Run]:
        live = yield from repair_runs.apart(self._jobs(tests, stops), self._code, None, timeouts)
        endings = (side.ending for side in (live.run.partner, live.run) if side)
        limit = next((failure_of(ending) for ending in endings if ending is not Ending.EXITED), None)
        failure = limit or live.logbook.failure
        return _Run(hidden_judgement.answers_in(live.run, tests), failure, live.logbook.transcript)

    def _replays(self, timeouts: float) -> Steps[bool]:
        """Whether the repair answers the tests exactly as the reference did."""
        known = self._hidden.replay
        rounds = all_at_once([tuple(known)]) if self._hidden.are_plain_calls else one_by_one(known)
        return bool(known) and (
            yield from repair_runs.agrees(self._calibration.jobs, self._code, rounds, timeouts)
        )

    def _jobs(self, tests: Sequence[ExtraTest], stops: bool) -> RepairJobs:
        return jobs_for(replace(self._extra, tests=tuple(tests)), self._calibration.jobs, stops=stops)


def _failure_in(run: _Run, tests: Sequence[ExtraTest]) -> Failure | None:
    """A run may end early at a large test, since a right method may be far slower than the reference."""
    if not all(answer.passes for answer in run.answers):
        return Failure.WRONG
    rest = tests[len(run.answers) :]
    is_excused = not rest or run.is_excused or (rest[0].large and run.failure)
    return None if is_excused else run.failure or Failure.WRONG


def _why(run: _Run, tests: Sequence[ExtraTest]) -> str:
    if wrong := next((answer for answer in run.answers if not answer.passes), None):
        return f"a hidden test fails: {wrong}"
    test = tests[len(run.answers)]
    ending = "does not return" if run.failure is Failure.TIMEOUT else f"ends the run ({run.failure})"
    call, should = hidden_judgement.call_of(test), hidden_judgement.should_of(test)
    return f"a hidden test fails: {call} {ending}, but should {should}"
