"""Making a record ready to grade repairs, by grading its own stages first.

The stages show which variants there are, which classes and globals must cross between the two sandboxes,
which parts of checks only the inside run can see, and whether the calls may be shuffled.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from failuremap.errors import SandboxError
from failuremap.grading import repair_runs
from failuremap.grading.call_log import logbook_of
from failuremap.grading.global_state import SharedNames
from failuremap.grading.grades import FaultyVariant, Grade, GradeStatus
from failuremap.grading.inside_only import as_far_as_seen, inside_only_parts, is_independent_of_repair
from failuremap.grading.judgement import Variant, judged, observed
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.repair_runs import RunApart
from failuremap.grading.script_parts import Parts
from failuremap.grading.transcripts import Transcript
from failuremap.grading.variants import Survey, UngradableError, surveyed
from failuremap.pools.steps import Steps, together
from failuremap.record.json_values import brief
from failuremap.record.record import Observation, Record, undefined_targets
from failuremap.sandbox.jobs import Ending
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.reproduction import last_words

# Stages get half the time apart that repairs do, so the cost of crossing can never run a repair out of time.
STAGE_TIMEOUTS, REPAIR_TIMEOUTS = 3, 6
_OPTIONAL_RUN_SHARE = 0.1  # of --timeout; the run is only an optimisation
_FEW_EXCHANGES = 1_000  # a stage that runs out of time after so few is itself the cause
_CHEAP_TO_CARRY = 1 << 20  # bytes of messages, in one run
_DOES_NOTHING = "def {}(*arguments, **keywords): pass\n"


@dataclass(frozen=True, slots=True)
class KnownPass:
    """Answers that are known to pass a variant, and how many checks the script makes of them."""

    transcript: Transcript
    checks: int


@dataclass(frozen=True, slots=True)
class Calibration:
    """How to grade one record's repairs.

    The recorded variant is the first of `variants`. `fresh` says that no call depends on the calls before it.

    With `apart_only`, a repair never runs inside the script, where it could read the other variants.

    `passes` grows as repairs pass. It only ever saves runs: no grade depends on it.
    """

    jobs: RepairJobs
    variants: tuple[Variant, ...]
    faulty: tuple[FaultyVariant, ...]
    fresh: bool = False
    trusted: bool = False
    apart_only: bool = False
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
    """What the stages show on one variant. `wanted` has the names that a repair must be given."""

    variant: Variant
    wanted: frozenset[str]
    has_independent_calls: bool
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
        draft = Calibration(jobs, tuple(Variant(item.n, item.checks) for item in surveys), tuple(faulty))
        try:
            # The uses of several targets are one call, so there is nothing to shuffle.
            return (yield from _with_shared_globals(draft, surveys, guard=variants and not jobs.spec.taken))
        except UngradableError:
            if not trust:
                raise
            return replace(draft, trusted=True)
    except SyntaxError as error:
        return Uncalibrated(GradeStatus.UNGRADABLE, f"fmap's own Python cannot parse a script: {error.msg}")
    except UngradableError as error:
        unknown = [] if record.holds_a_project else undefined_targets(record.data)
        hint = f"; targets was ignored, since broken does not define {brief(unknown[0])}" if unknown else ""
        return Uncalibrated(GradeStatus.UNGRADABLE, f"{error}{hint}")
    except SandboxError as error:
        return Uncalibrated(GradeStatus.ERROR, str(error), met_a_fault=True)


def _with_shared_globals(draft: Calibration, surveys: Sequence[Survey], *, guard: bool) -> Steps[Calibration]:
    """Calibrate, and carry globals between the sandboxes only where the record shows a need for them."""
    jobs = draft.jobs
    if "fixed" not in jobs.parts.stages:  # the failing stages may ignore what a right repair would use
        changed = {name for stage in jobs.parts.stages.values() for name in stage.names_changed}
        jobs = replace(jobs, shared=jobs.parts.broken.uses(jobs.parts.wanted).evident(changed))
    found: Calibration | UngradableError
    try:
        found = yield from _calibrated_with(replace(draft, jobs=jobs), surveys, guard=guard)
        if not any(variant.inside_only for variant in found.variants):
            return found
    except UngradableError as error:
        found = error
    moved, size = yield from _explored(jobs, surveys)
    if jobs.shared | moved != jobs.shared and (isinstance(found, UngradableError) or size <= _CHEAP_TO_CARRY):
        with suppress(UngradableError):
            jobs = replace(jobs, shared=jobs.shared | moved)
            return (yield from _calibrated_with(replace(draft, jobs=jobs), surveys, guard=guard))
    if isinstance(found, UngradableError):
        raise found
    return found


def _explored(jobs: RepairJobs, surveys: Sequence[Survey]) -> Steps[tuple[SharedNames, int]]:
    """The globals that change as the record's own stages run, and the most bytes that a run then sends."""
    script, moved, size = jobs.parts.broken, SharedNames(), 0
    if script.defines_a_target and script.uses(script.names).possible().names:
        jobs = jobs.exploring()
        stages = ((_code(jobs, name), item.n) for item in surveys for name in item.observed)
        runs = yield from together(repair_runs.apart(jobs, code, n, STAGE_TIMEOUTS) for code, n in stages)
        for run in runs:
            moved |= run.logbook.moved
            size = max(size, sum(len(sent) for sent, _ in run.logbook.transcript.exchanges))
    return moved, size


def _calibrated_with(draft: Calibration, surveys: Sequence[Survey], *, guard: bool) -> Steps[Calibration]:
    jobs = draft.jobs
    if not jobs.parts.broken.defines_a_target:
        raise UngradableError(f"the script defines no {jobs.spec.entry_point}")
    recorded = yield from _learnt(jobs, surveys[0], guard=guard)
    jobs = jobs.also_giving(recorded.wanted)
    learnt = [recorded, *(yield from together(_learnt(jobs, item, guard=guard) for item in surveys[1:]))]
    jobs = jobs.also_giving(name for item in learnt for name in item.wanted)
    variants = tuple(
        item.variant if survey.observed else replace(item.variant, inside_only=recorded.variant.inside_only)
        for item, survey in zip(learnt, surveys, strict=True)
    )
    yield from _try_inside(jobs, surveys, variants)
    return replace(
        draft,
        jobs=jobs,
        variants=variants,
        fresh=guard and all(item.has_independent_calls for item in learnt),
        passes={item.variant.n: item.of_fixed for item in learnt if item.of_fixed},
    )


def _try_inside(jobs: RepairJobs, surveys: Sequence[Survey], variants: Sequence[Variant]) -> Steps[None]:
    """Raises `UngradableError` unless a stage, as a repair inside the script, does what was recorded."""
    with_fixed = [own for own, survey in zip(variants, surveys, strict=True) if "fixed" in survey.observed]
    if with_fixed:
        endings = yield from repair_runs.inside(jobs, _code(jobs, "fixed"), with_fixed)
        if any(endings.values()):
            raise UngradableError("fixed does not pass as a repair inside the script of broken")
        return
    name, recorded = next(iter(surveys[0].observed.items()))
    run = yield from repair_runs.ran(jobs.inside(_code(jobs, name), [surveys[0].n]))
    if _outcomes(observed(run.stdout)) != _outcomes(recorded):
        cause = run.cause or last_words(run)[:200] or "its checks come out differently"
        raise UngradableError(f"{name} does not reproduce as a repair inside its script: {cause}")


def _learnt(jobs: RepairJobs, survey: Survey, *, guard: bool) -> Steps[_Learnt]:
    runs = yield from _stages_apart(jobs, survey)
    jobs = jobs.also_giving(name for item in runs.values() for name in item.jobs.parts.wanted)
    broken = runs.get("broken")
    if "fixed" in runs:
        broken = yield from repair_runs.if_possible(
            repair_runs.apart(jobs, _code(jobs, "broken"), survey.n, _OPTIONAL_RUN_SHARE)
        )
    made = [len(observed(item.run.stdout)) for item in runs.values()]
    variant = Variant(
        survey.n,
        max(1, min([survey.checks, *made])),
        asked_of_broken=broken.logbook.transcript.openings if broken else frozenset(),
    )
    variant = yield from _mark_inside_only_checks(jobs, variant, survey, runs)
    of_fixed = None
    if fixed := runs.get("fixed"):
        result = judged(fixed.run, fixed.logbook, variant, "")
        if not result.passed:
            raise UngradableError(f"fixed does not pass apart from the script: {result.reason}")
        if fixed.logbook.transcript.is_whole:
            of_fixed = KnownPass(fixed.logbook.transcript, result.checks_total)
    stages = (_has_independent_calls(jobs, name, item, survey.n) for name, item in runs.items() if guard)
    return _Learnt(variant, jobs.parts.wanted, all((yield from together(stages))), of_fixed)


def _stages_apart(jobs: RepairJobs, survey: Survey) -> Steps[dict[str, RunApart]]:
    """Run the survey's stages apart from the script, and return those that finish.

    A failing stage may hang here, where its script cannot count its steps. It is then left out.
    """
    names = list(survey.observed)
    found = yield from together(
        repair_runs.apart(jobs, _code(jobs, name), survey.n, STAGE_TIMEOUTS) for name in names
    )
    runs, cause = {}, ""
    for name, item in zip(names, found, strict=True):
        if not item.met_a_limit and not item.logbook.stop:
            runs[name] = item
            continue
        reason = judged(item.run, item.logbook, Variant(survey.n, survey.checks), "").reason
        cause = f"{name} does not reproduce apart from the script: {reason}"
        hangs = item.run.partner is not None and item.run.partner.ending is Ending.TIMEOUT
        if name == "fixed" or not hangs or len(item.logbook.transcript.exchanges) > _FEW_EXCHANGES:
            raise UngradableError(cause)
    if not runs and survey.n == jobs.parts.broken.n:
        raise UngradableError(cause)
    return runs


def _mark_inside_only_checks(
    jobs: RepairJobs, variant: Variant, survey: Survey, runs: dict[str, RunApart]
) -> Steps[Variant]:
    """The variant, with the parts of its checks that only the inside run can see.

    Raises `UngradableError` if such a part depends on what the repair answers, or if the other parts would
    pass a repair that does nothing.
    """
    found = {name: observed(item.run.stdout) for name, item in runs.items()}
    parts = {name: inside_only_parts(survey.observed[name], found[name]) for name in runs}
    inside_only = {
        key: {part for own in parts.values() for part in own.get(key, ())}
        for own in parts.values()
        for key in own
    }
    for name, run in runs.items():
        seen = as_far_as_seen(found[name], inside_only)
        if _is_harder(seen, survey.observed[name]) or run.logbook.uncrossed:
            raise UngradableError(f"{name} does not reproduce apart from the script: {_why(run, variant)}")
    if not inside_only:
        return variant
    variant = replace(variant, inside_only=inside_only)
    silent, broken, wildcard = yield from together(
        repair_runs.ran(pair)
        for pair in (
            jobs.pair(jobs.spec.as_every_target(_DOES_NOTHING), survey.n, STAGE_TIMEOUTS),
            jobs.pair(_code(jobs, "broken"), survey.n, STAGE_TIMEOUTS),
            jobs.wildcard_pair(survey.n),
        )
    )
    others = [observed(run.stdout) for run in (silent, wildcard, *([] if "broken" in runs else [broken]))]
    for key, of_the_check in inside_only.items():
        if not all(is_independent_of_repair(key, part, [*found.values(), *others]) for part in of_the_check):
            raise UngradableError(f"the check {brief(key[0])} comes out differently apart from the script")
    if judged(silent, logbook_of(silent), variant, "").passed:
        raise UngradableError(
            f"apart from the script, its checks would pass a {jobs.spec.entry_point} that does nothing"
        )
    return variant


def _has_independent_calls(jobs: RepairJobs, name: str, first: RunApart, n: int | None) -> Steps[bool]:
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


def _why(item: RunApart, variant: Variant) -> str:
    return judged(item.run, item.logbook, variant, "").reason or "it makes other checks"


def _code(jobs: RepairJobs, stage: str) -> str:
    return jobs.parts.stages[stage].as_a_repair()
