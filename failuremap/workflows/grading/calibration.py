"""A record that is ready to grade repairs, and how its own stages showed that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from failuremap.model.errors import SandboxError
from failuremap.model.execution import Job, Pair
from failuremap.model.grade import GradeStatus
from failuremap.model.options import Runner
from failuremap.model.record import Observation, Record
from failuremap.rules.grading.judgement import MOST_CHECKS, end_alike, infidelity, observed
from failuremap.rules.grading.parts import Parts
from failuremap.rules.grading.script import Script
from failuremap.workflows.steps import Steps

_VARIANTS = range(1, 6)
_StageRun = tuple[
    str, int | None, Sequence[Observation]
]  # a stage, a variant, and what that gives in one piece


@dataclass(frozen=True, slots=True)
class Calibration:
    """`checks` has their least number for each variant, and `variants` those that are to be tried."""

    parts: Parts
    runner: Runner
    checks: dict[int | None, int] = field(default_factory=dict)
    variants: tuple[int | None, ...] = ()
    fresh: bool = False
    trusted: bool = False

    def pair(self, repair: str, n: int | None, *, fresh: bool) -> Pair:
        texts = (self.parts.broken.variant(n, proxied=True), self.parts.helpers, repair)
        script, helpers, code = (text.encode("utf-8", "surrogatepass") for text in texts)
        return Pair(script, helpers, code, fresh, self.runner)


@dataclass(frozen=True, slots=True)
class Uncalibrated:
    status: GradeStatus
    reason: str


def calibrated(
    record: Record, runner: Runner, *, variants: bool, trust: bool
) -> Steps[Calibration | Uncalibrated]:
    """For a record that has verified."""
    try:
        return (yield from _calibrated(record, Calibration(Parts.of(record), runner), variants, trust))
    except SyntaxError as error:
        return Uncalibrated(GradeStatus.UNGRADABLE, f"fmap's own Python cannot parse a script: {error.msg}")
    except SandboxError as error:
        return Uncalibrated(GradeStatus.ERROR, str(error))


def _calibrated(
    record: Record, calibration: Calibration, variants: bool, trust: bool
) -> Steps[Calibration | Uncalibrated]:
    broken = calibration.parts.broken
    others = (yield from _other_variants(broken, calibration.runner)) if variants else {}
    checks: dict[int | None, int] = {broken.n: len(record.stages[0].recording.observations)}
    checks.update((n, max(1, len(found))) for n, found in others.items())
    to_try = tuple(sorted(checks, key=lambda n: n or 0)) if variants else ()
    calibration = replace(calibration, checks=checks, variants=to_try)

    as_recorded = [(stage.name, broken.n, stage.recording.observations) for stage in record.stages]
    as_varied = [("broken", n, found) for n, found in others.items() if found]
    reason = _unfit(broken) or (yield from _infidelity(calibration, as_recorded, fresh=False))
    if not reason and variants:
        if not (yield from _needs_state(calibration, as_recorded, as_varied)):
            return replace(calibration, fresh=True)
        reason = yield from _infidelity(calibration, as_varied, fresh=False)
    if not reason:
        return calibration
    return replace(calibration, trusted=True) if trust else Uncalibrated(GradeStatus.UNGRADABLE, reason)


def _other_variants(broken: Script, runner: Runner) -> Steps[dict[int, Sequence[Observation]]]:
    """What `broken` observes for each other N that has fixtures: nothing, where its bug ends the script."""
    numbers = [n for n in _VARIANTS if n != broken.n] if broken.n is not None else []
    runs = dict(zip(numbers, (yield [Job(broken.variant(n).encode(), runner) for n in numbers]), strict=True))
    found = {n: observations for n, run in runs.items() if (observations := observed(run, MOST_CHECKS))}
    in_doubt = [n for n in numbers if n not in found]
    probes = yield [Job(broken.with_a_wildcard(n).encode(), runner) for n in in_doubt]
    # A script that lacks the variant ends in the same way whatever `solve` does.
    return found | {n: () for n, probe in zip(in_doubt, probes, strict=True) if not end_alike(runs[n], probe)}


def _needs_state(calibration: Calibration, *groups: Sequence[_StageRun]) -> Steps[bool]:
    """Whether some stage acts otherwise when each call gets a fresh copy of it."""
    for trials in groups:
        if (yield from _infidelity(calibration, trials, fresh=True)):
            return True
    return False


def _unfit(script: Script) -> str:
    if not script.has_solve:
        return "the script defines no solve"
    return "the script captures what solve prints, which does not cross" if script.captures_prints else ""


def _infidelity(calibration: Calibration, trials: Sequence[_StageRun], *, fresh: bool) -> Steps[str]:
    exchanges = yield [
        calibration.pair(calibration.parts.stages[name].as_a_repair(), n, fresh=fresh)
        for name, n, _ in trials
    ]
    for (name, _, reference), exchange in zip(trials, exchanges, strict=True):
        if cause := infidelity(exchange, reference):
            return f"{name} does not reproduce through the proxy: {cause}"
    return ""
