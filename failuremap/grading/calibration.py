"""Making a record ready to grade repairs, by grading its own stages first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.call_log import logbook_of
from failuremap.grading.global_state import State
from failuremap.grading.grades import FaultyVariant, Grade, GradeStatus
from failuremap.grading.inside_only import as_far_as_seen, owes_nothing_to_answers, unseen_parts
from failuremap.grading.judgement import Variant, judged, observed
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.repair_runs import Live
from failuremap.grading.script_parts import Parts
from failuremap.grading.transcripts import Transcript
from failuremap.grading.variants import Survey, UngradableError, surveyed
from failuremap.pools.steps import Steps, together
from failuremap.record.json_values import brief
from failuremap.record.record import Observation, Record
from failuremap.sandbox.jobs import Ending
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.reproduction import last_words

# Stages get half the time apart that repairs do, so the cost of crossing can never run a repair out of time.
STAGE_TIMEOUTS, REPAIR_TIMEOUTS = 3, 6
_GLANCE = 0.1  # timeouts, for a run that can only make grading quicker
_FEW_EXCHANGES = 1_000  # a stage that runs out of time after so few is itself the cause
_CHEAP_TO_CARRY = 1 << 20  # bytes of messages, in one run
_SAYS_NOTHING = "def {}(*arguments, **keywords): pass\n"


@dataclass(frozen=True, slots=True)
class KnownPass:
    """Answers that are known to pass a variant, and how many checks the script makes of them."""

    transcript: Transcript
    checks: int


@dataclass(frozen=True, slots=True)
class Calibration:
    """How to grade one record's repairs.

    The recorded variant is the first of `variants`. `fresh` says that no call depends on the calls before it.

    `passes` grows as repairs pass. It only ever saves runs: no grade depends on it.
    """

    jobs: RepairJobs
    variants: tuple[Variant, ...]
    faulty: tuple[FaultyVariant, ...]
    fresh: bool = False
    trusted: bool = False
    passes: dict[int | str | None, KnownPass] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Uncalibrated:
    """Why a record cannot grade. If a fault of the machine is the cause, another try may succeed."""

    status: GradeStatus
    reason: str
    met_a_fault: bool = False
    on_variants: bool = False
    has_extra: bool = False

    def grade_for(self, task_id: str) -> Grade:
        """What every reply gets. It fails each measure that was asked for."""
        return Grade(
            task_id,
            self.status,
            passed=False,
            passed_variants=False if self.on_variants else None,
            passed_extra=False if self.has_extra else None,
            reason=self.reason,
        )


@dataclass(frozen=True, slots=True)
class _Learnt:
    variant: Variant
    wanted: frozenset[str]
    is_independent: bool
    of_fixed: KnownPass | None


def calibrated(
    record: Record, options: RunOptions, *, variants: bool, trust: bool
) -> Steps[Calibration | Uncalibrated]:
    """Calibrate a record that has already verified, or say why its repairs cannot be graded."""
    found, doubt = yield from repair_runs.with_doubt(
        _as_its_stages_show(record, options, variants=variants, trust=trust)
    )
    # A stage that ran out of room could have ruled out a variant, or turned off a guard.
    return Uncalibrated(GradeStatus.ERROR, doubt, met_a_fault=True) if doubt else found


def _as_its_stages_show(
    record: Record, options: RunOptions, *, variants: bool, trust: bool
) -> Steps[Calibration | Uncalibrated]:
    try:
        jobs = RepairJobs.of(Parts.of(record), options)
        surveys, faulty = yield from surveyed(record, jobs, variants=variants)
        plain = Calibration(jobs, tuple(Variant(item.n, item.checks) for item in surveys), tuple(faulty))
        try:
            return (yield from _with_its_state(plain, surveys, guard=variants))
        except UngradableError:
            if not trust:
                raise
            return replace(plain, trusted=True)
    except SyntaxError as error:
        return Uncalibrated(GradeStatus.UNGRADABLE, f"fmap's own Python cannot parse a script: {error.msg}")
    except UngradableError as error:
        return Uncalibrated(GradeStatus.UNGRADABLE, str(error))
    except SandboxError as error:
        return Uncalibrated(GradeStatus.ERROR, str(error), met_a_fault=True)


def _with_its_state(plain: Calibration, surveys: Sequence[Survey], *, guard: bool) -> Steps[Calibration]:
    """Calibrate, and carry globals between the sandboxes only where the record shows a need for them."""
    jobs = plain.jobs
    if "fixed" not in jobs.parts.stages:  # the failing stages may ignore what a right repair would use
        changed = {name for stage in jobs.parts.stages.values() for name in stage.names_changed}
        jobs = replace(jobs, state=jobs.parts.broken.uses(jobs.parts.wanted).evident(changed))
    found: Calibration | UngradableError
    try:
        found = yield from _calibrated(replace(plain, jobs=jobs), surveys, guard=guard)
        if not any(variant.unseen for variant in found.variants):
            return found
    except UngradableError as error:
        found = error
    moved, size = yield from _explored(jobs, surveys)
    if jobs.state | moved != jobs.state and (isinstance(found, UngradableError) or size <= _CHEAP_TO_CARRY):
        with suppress(UngradableError):
            jobs = replace(jobs, state=jobs.state | moved)
            return (yield from _calibrated(replace(plain, jobs=jobs), surveys, guard=guard))
    if isinstance(found, UngradableError):
        raise found
    return found


def _explored(jobs: RepairJobs, surveys: Sequence[Survey]) -> Steps[tuple[State, int]]:
    """The globals that change as the record's own stages run, and the most bytes that a run then sends."""
    moved, size = State(), 0
    if jobs.parts.broken.has_solve and jobs.parts.broken.uses(jobs.parts.broken.names).possible().names:
        jobs = jobs.exploring()
        stages = ((_code(jobs, name), item.n) for item in surveys for name in item.witnesses)
        for live in (
            yield from together(repair_runs.live(jobs, code, n, STAGE_TIMEOUTS) for code, n in stages)
        ):
            moved |= live.logbook.moved
            size = max(size, sum(len(sent) for sent, _ in live.logbook.transcript.exchanges))
    return moved, size


def _calibrated(plain: Calibration, surveys: Sequence[Survey], *, guard: bool) -> Steps[Calibration]:
    jobs = plain.jobs
    if not jobs.parts.broken.has_solve:
        raise UngradableError(f"the script defines no {jobs.spec.entry_point}")
    recorded = yield from _learnt(jobs, surveys[0], guard=guard)
    jobs = jobs.also_giving(recorded.wanted)
    learnt = [recorded, *(yield from together(_learnt(jobs, item, guard=guard) for item in surveys[1:]))]
    jobs = jobs.also_giving(name for item in learnt for name in item.wanted)
    variants = tuple(
        item.variant if survey.witnesses else replace(item.variant, unseen=recorded.variant.unseen)
        for item, survey in zip(learnt, surveys, strict=True)
    )
    yield from _try_inside(jobs, surveys, variants)
    return replace(
        plain,
        jobs=jobs,
        variants=variants,
        fresh=guard and all(item.is_independent for item in learnt),
        passes={item.variant.n: item.of_fixed for item in learnt if item.of_fixed},
    )


def _try_inside(jobs: RepairJobs, surveys: Sequence[Survey], variants: Sequence[Variant]) -> Steps[None]:
    if witnessed := [
        variant for variant, item in zip(variants, surveys, strict=True) if "fixed" in item.witnesses
    ]:
        endings = yield from repair_runs.inside(jobs, _code(jobs, "fixed"), witnessed)
        if any(endings.values()):
            raise UngradableError("fixed does not pass as a repair inside the script of broken")
        return
    name, recorded = next(iter(surveys[0].witnesses.items()))
    run = yield from repair_runs.ran(jobs.inside(_code(jobs, name), [surveys[0].n]))
    if _outcomes(observed(run.stdout)) != _outcomes(recorded):
        cause = run.cause or last_words(run)[:200] or "its checks come out differently"
        raise UngradableError(f"{name} does not reproduce as a repair inside its script: {cause}")


def _learnt(jobs: RepairJobs, survey: Survey, *, guard: bool) -> Steps[_Learnt]:
    lives = yield from _witnesses_apart(jobs, survey)
    jobs = jobs.also_giving(name for item in lives.values() for name in item.jobs.parts.wanted)
    broken = lives.get("broken")
    if "fixed" in lives:
        broken = yield from repair_runs.if_possible(
            repair_runs.live(jobs, _code(jobs, "broken"), survey.n, _GLANCE)
        )
    made = [len(observed(item.run.stdout)) for item in lives.values()]
    variant = Variant(
        survey.n,
        max(1, min([survey.checks, *made])),
        asked_of_broken=broken.logbook.transcript.openings if broken else frozenset(),
    )
    variant = yield from _with_its_unseen(jobs, variant, survey, lives)
    of_fixed = None
    if fixed := lives.get("fixed"):
        result = judged(fixed.run, fixed.logbook, variant, "")
        if not result.passed:
            raise UngradableError(f"fixed does not pass apart from the script: {result.reason}")
        of_fixed = (
            KnownPass(fixed.logbook.transcript, result.checks_total)
            if fixed.logbook.transcript.is_whole
            else None
        )
    stages = (_is_independent(jobs, name, item, survey.n) for name, item in lives.items() if guard)
    return _Learnt(variant, jobs.parts.wanted, all((yield from together(stages))), of_fixed)


def _witnesses_apart(jobs: RepairJobs, survey: Survey) -> Steps[dict[str, Live]]:
    """Run the survey's stages apart from the script, and return those that finish.

    A failing stage may hang here, where its script cannot count its steps. It is then left out.
    """
    names = list(survey.witnesses)
    found = yield from together(
        repair_runs.live(jobs, _code(jobs, name), survey.n, STAGE_TIMEOUTS) for name in names
    )
    lives, cause = {}, ""
    for name, item in zip(names, found, strict=True):
        if not item.met_a_limit and not item.logbook.stop:
            lives[name] = item
            continue
        reason = judged(item.run, item.logbook, Variant(survey.n, survey.checks), "").reason
        cause = f"{name} does not reproduce apart from the script: {reason}"
        hangs = item.run.partner is not None and item.run.partner.ending is Ending.TIMEOUT
        if name == "fixed" or not hangs or len(item.logbook.transcript.exchanges) > _FEW_EXCHANGES:
            raise UngradableError(cause)
    if not lives and survey.n == jobs.parts.broken.n:
        raise UngradableError(cause)
    return lives


def _with_its_unseen(
    jobs: RepairJobs, variant: Variant, survey: Survey, lives: dict[str, Live]
) -> Steps[Variant]:
    """The variant, with the parts of its checks that only the inside run can see.

    Raises `UngradableError` if such a part depends on what `solve` answers, or if the other parts would pass
    a `solve` that does nothing.
    """
    found = {name: observed(item.run.stdout) for name, item in lives.items()}
    parts = {name: unseen_parts(survey.witnesses[name], found[name]) for name in lives}
    unseen = {
        key: {part for own in parts.values() for part in own.get(key, ())}
        for own in parts.values()
        for key in own
    }
    for name in lives:
        if (
            _is_harder(as_far_as_seen(found[name], unseen), survey.witnesses[name])
            or lives[name].logbook.uncrossed
        ):
            raise UngradableError(
                f"{name} does not reproduce apart from the script: {_why(lives[name], variant)}"
            )
    if not unseen:
        return variant
    variant = replace(variant, unseen=unseen)
    silent, broken, wildcard = yield from together(
        repair_runs.ran(pair)
        for pair in (
            jobs.pair(_SAYS_NOTHING.format(jobs.spec.entry_point), survey.n, STAGE_TIMEOUTS),
            jobs.pair(_code(jobs, "broken"), survey.n, STAGE_TIMEOUTS),
            jobs.wildcard_pair(survey.n),
        )
    )
    others = [observed(run.stdout) for run in (silent, wildcard, *([] if "broken" in lives else [broken]))]
    for key, of_the_check in unseen.items():
        if not all(owes_nothing_to_answers(key, part, [*found.values(), *others]) for part in of_the_check):
            raise UngradableError(f"the check {brief(key[0])} comes out differently apart from the script")
    if judged(silent, logbook_of(silent), variant, "").passed:
        raise UngradableError(
            f"apart from the script, its checks would pass a {jobs.spec.entry_point} that does nothing"
        )
    return variant


def _is_independent(jobs: RepairJobs, name: str, first: Live, n: int | None) -> Steps[bool]:
    """Whether the stage's checks come out alike when its calls are made backwards, and when shuffled."""
    code, transcript = _code(jobs, name), first.logbook.transcript
    if not transcript.can_be_reordered:
        raise UngradableError("its calls are too large to be asked again in another order")
    orders = dict.fromkeys([transcript.calls[::-1], tuple(transcript.shuffled(code, n))])
    again = yield from together(
        repair_runs.reordered(jobs, code, n, order, STAGE_TIMEOUTS) for order in orders
    )
    for item in filter(None, again):
        if item.met_a_limit:
            raise UngradableError(
                f"{name} cannot be run with its calls in another order: {_why(item, Variant(n, 1))}"
            )
    return all(item.run.stdout == first.run.stdout for item in filter(None, again))


def _is_harder(apart: Sequence[Observation], plain: Sequence[Observation]) -> bool:
    """Whether a check that the stage passes in plain Python is not passed apart."""
    return sum(passed for _, passed in _outcomes(apart)) < sum(passed for _, passed in _outcomes(plain))


def _outcomes(observations: Iterable[Observation]) -> list[tuple[str, bool]]:
    return [(item.check, item.passed is True) for item in observations]


def _why(item: Live, variant: Variant) -> str:
    return judged(item.run, item.logbook, variant, "").reason or "it makes other checks"


def _code(jobs: RepairJobs, stage: str) -> str:
    return jobs.parts.stages[stage].as_a_repair()
