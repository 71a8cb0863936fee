"""Making a record's hidden tests from its reference: for `fmap harden`, or on first need."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.calibration import REPAIR_TIMEOUTS, Calibration, Uncalibrated
from failuremap.grading.exams import Exam
from failuremap.grading.grades import GradeStatus
from failuremap.grading.hidden.hidden_judgement import answers_in, asks_something_new, can_tell_a_table
from failuremap.grading.hidden.hidden_runs import MOST_ROUNDS, Hidden, jobs_for, replay_of
from failuremap.grading.hidden.stored_tests import ExtraTests, content_of
from failuremap.grading.judgement import Variant, judged
from failuremap.grading.mutation_runs import Subject
from failuremap.grading.oracles import Oracles
from failuremap.grading.reference import Candidate, callbacks_of, observe_of
from failuremap.guest.hidden_test_types import SAME
from failuremap.guest.requests import Choose, Chosen, ObstacleError
from failuremap.pools.steps import Steps, at_once, together
from failuremap.record.record import Record
from failuremap.sandbox.jobs import Ending
from failuremap.verifying.reproduction import last_words

_MOST_SIFTINGS = 4
_ALWAYS_RAISES = "def {}(*arguments, **keywords): raise Exception\n"


@dataclass(frozen=True, slots=True)
class Made:
    """`unused_inputs` counts those of the oracle's inputs that there was room for, but that gave no test."""

    hidden: Hidden
    unused_inputs: int


def with_hidden_tests(
    record: Record, exam: Exam, oracles: Oracles, seed: int, *, for_credit: bool = True
) -> Steps[Exam]:
    """The exam with the strictest tests that can be made. A faulty oracle is named, and then left aside.

    Unless `for_credit`, the same tests cost less to make, but no partial reward may be worked out from them.
    """
    if exam.calibration.jobs.spec.project:
        return exam
    reference, has_oracle = None, True
    try:
        subject = Subject.of(record, exam, oracles, seed)
        has_oracle, reference = bool(subject.oracle), (yield from subject.reference())
        return replace(exam, hidden=reference and (yield from _usable(subject, reference[1], for_credit)))
    except ObstacleError as error:
        if not has_oracle:
            return exam
        exam = replace(exam, oracle_fault=str(error))
    try:
        subject = Subject(record, exam, "", seed)
        reference = reference or (yield from subject.reference())
        return replace(exam, hidden=reference and (yield from _usable(subject, reference[1], for_credit)))
    except ObstacleError:
        return exam


def _usable(subject: Subject, reference: Candidate, for_credit: bool) -> Steps[Hidden | None]:
    found = (yield from made(subject, reference, for_credit=for_credit)).hidden
    if found.extra.exact:
        return found if asks_something_new(found.extra.tests) else None
    return found if can_tell_a_table(found.extra.tests) and not subject.exam.calibration.trusted else None


def made(
    subject: Subject,
    reference: Candidate,
    *,
    needs_valid: bool = False,
    assumes_valid: bool = False,
    for_credit: bool = True,
) -> Steps[Made]:
    """There may be no tests. Raises `ObstacleError` if the record or its oracle is at fault."""
    jobs = subject.exam.calibration.jobs
    if jobs.spec.project:
        raise ObstacleError("it holds a project, whose variations are among its checks already")
    callbacks = callbacks_of(jobs.spec)
    request = Choose(reference.own, needs_valid, assumes_valid, for_credit)
    chosen = yield from subject.answer(request, Chosen, "making hidden tests", callbacks)
    record = subject.record
    observe = callbacks + observe_of(subject.oracle, subject.record.targets)
    extra = ExtraTests(record.id, content_of(record), observe, chosen.tests, chosen.leniency, chosen.is_exact)
    hidden = yield from _sifted(extra, subject.exam.calibration, reference.whole(reference.own))
    return Made(hidden, chosen.unused_inputs)


def _sifted(extra: ExtraTests, calibration: Calibration, reference: str) -> Steps[Hidden]:
    """Keep only the tests that the reference passes when it is graded as a repair, both inside and apart.

    If it keeps state, dropping one test can change a later answer, so what is left is tried again.
    """
    for _ in range(_MOST_SIFTINGS):
        if not extra.tests:
            return Hidden(extra)
        jobs = jobs_for(extra, calibration.jobs, stops=False)
        runs: list[Steps[Any]] = [
            repair_runs.ran(replace(jobs.inside(reference, [None]), timeouts=MOST_ROUNDS)),
            at_once(None)
            if calibration.trusted
            else repair_runs.apart(jobs, reference, None, REPAIR_TIMEOUTS),
        ]
        inside, live = yield from together(runs)
        if any(side and side.ending is Ending.TIMEOUT for side in (inside, live and live.run.partner)):
            # A busy machine may be the cause, and that must not leave the record with a weaker grade.
            raise SandboxError("the reference is too slow on its hidden tests; raise --timeout")
        answers = [answers_in(run, extra.tests) for run in (inside, live.run if live else inside)]
        if any(len(given) != len(extra.tests) for given in answers):
            apart = live and judged(live.run, live.logbook, Variant(None, len(extra.tests)), "").reason
            cause = inside.cause or last_words(inside)[:200] or apart
            raise ObstacleError(f"the reference cannot be graded on its own hidden tests: {cause}")
        kept = tuple(one.test for one, other in zip(*answers, strict=True) if one.mark == other.mark == SAME)
        if len(kept) == len(extra.tests):
            return Hidden(extra, replay_of(live.logbook.transcript) if live else [])
        extra = replace(extra, tests=kept)
    raise ObstacleError("the reference's answers depend on the calls before them")


def from_a_file(extra: ExtraTests, exam: Exam) -> Steps[Exam | Uncalibrated]:
    """The exam with the tests of `--extra`. If those cannot be run, no repair is blamed for that."""
    jobs = jobs_for(extra, exam.calibration.jobs, stops=False)
    run = yield from repair_runs.ran(jobs.inside(jobs.spec.as_every_target(_ALWAYS_RAISES), [None]))
    if len(answers_in(run, extra.tests)) == len(extra.tests):
        return replace(exam, hidden=Hidden(extra))
    cause = run.cause or last_words(run)[:200]
    return Uncalibrated(GradeStatus.UNGRADABLE, f"the extra tests at {extra.place} cannot be run: {cause}")
