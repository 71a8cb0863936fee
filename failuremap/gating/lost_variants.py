"""Running both versions of a record with each N, to see whether it has lost a variant."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from failuremap.gating.record_lines import checks
from failuremap.gating.revision_rules import lost_variants
from failuremap.grading.script_parts import Script
from failuremap.pools.steps import Steps, together
from failuremap.record.digests import source_digest
from failuremap.record.findings import Finding
from failuremap.record.printed_result import find_result
from failuremap.record.record import Observation, Record, Stage
from failuremap.sandbox.jobs import Ending, Job
from failuremap.sandbox.options import Runner
from failuremap.verifying.reproduction import text_of

_NUMBERS = range(1, 6)


def variant_losses(old: Record, new: Record, runner: Runner) -> Steps[list[Finding]]:
    """Warnings for the variants that `new` has lost since `old`.

    A variant that hits a limit in either version is ignored, since the machine may be the cause.
    """
    if [stage.source for stage in old.stages] == [stage.source for stage in new.stages]:
        return []
    before, after = _scripts(old), _scripts(new)
    if not (before and after and before[0].has_variants):
        return []
    found = yield from together(_checks(side, n, runner) for n in _NUMBERS for side in (before, after))
    pairs = zip(_NUMBERS, found[::2], found[1::2], strict=True)
    known = [(n, was, now) for n, was, now in pairs if was is not None and now is not None]
    return list(
        lost_variants(
            {n: was for n, was, _ in known if was},
            {n: now for n, _, now in known if now and (after[0].has_variants or n == (before[0].n or 1))},
            fewer_checks=max(0, len(checks(old)) - len(checks(new))),
        )
    )


def _scripts(record: Record) -> list[Script]:
    """The scripts whose digests match, with `fixed` first, as it is the least likely to crash."""
    with suppress(SyntaxError):
        stages = sorted(filter(_is_intact, record.stages), key=lambda stage: stage.name != "fixed")
        return [Script(stage.source, record.targets) for stage in stages]
    return []


def _is_intact(stage: Stage) -> bool:
    return source_digest(stage.name, stage.source, stage.sha256) is None


def _checks(scripts: Sequence[Script], n: int, runner: Runner) -> Steps[list[Observation] | None]:
    for script in scripts:
        (run,) = yield [Job(script.variant(n).encode("utf-8", "surrogatepass"), runner)]
        if run.ending is not Ending.EXITED or run.doubt:
            return None
        if result := find_result(text_of(run.stdout)):
            return list(result.observations())
    return []
