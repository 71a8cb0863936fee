"""Extra tests for each record whose oracle says which inputs count."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace

from failuremap.corpus.extra import Oracles
from failuremap.model.errors import SandboxError
from failuremap.model.extra import ExtraTest, ExtraTests
from failuremap.model.record import Origin, Record, Rejected
from failuremap.rules.auditing.programs import observe_of
from failuremap.rules.grading.extra import content_of, rig_for
from failuremap.rules.grading.judgement import Variant, judged, observed
from failuremap.workflows.auditing.auditor import SPOILT
from failuremap.workflows.auditing.subject import ObstacleError, Subject
from failuremap.workflows.grading import runs
from failuremap.workflows.grading.calibration import STAGE_TIMEOUTS
from failuremap.workflows.grading.engine import Engine
from failuremap.workflows.steps import Steps, streamed

_NO_VALID = (
    "it has no oracle with valid(), so nothing says which inputs its contract covers (see --assume-valid)"
)


@dataclass(frozen=True, slots=True)
class Unhardened:
    id: str | None
    origin: Origin
    reason: str
    is_the_machines_fault: bool = False


@dataclass(frozen=True, slots=True)
class Hardened:
    """`unused_inputs` counts those of the oracle's inputs that there was room for, but that gave no test."""

    extra: ExtraTests
    unused_inputs: int


class Hardener:
    def __init__(self, engine: Engine, oracles: Oracles, seed: int, *, assume_valid: bool) -> None:
        self._engine = engine
        self._oracles = oracles
        self._seed = seed
        self._assumes_valid = assume_valid
        self._ids: set[str | None] = set()

    def results(self, entries: Iterable[Record | Rejected]) -> Generator[Hardened | Unhardened, None, None]:
        with closing(self._engine.new_pool()) as pool:
            yield from streamed(pool, map(self._result, entries))

    def _result(self, entry: Record | Rejected) -> Steps[Hardened | Unhardened]:
        if entry.id is not None and entry.id in self._ids:
            return Unhardened(entry.id, entry.origin, "an earlier record has its id")
        self._ids.add(entry.id)
        try:
            subject = yield from Subject.of(entry, self._engine, self._oracles, self._seed)
            return (yield from self._hardened(subject))
        except (ObstacleError, SandboxError) as error:
            return Unhardened(entry.id, entry.origin, str(error), isinstance(error, SandboxError))
        except SPOILT as error:
            return Unhardened(
                entry.id, entry.origin, f"the output of its audit cannot be read: {error!r:.200}"
            )

    def _hardened(self, subject: Subject) -> Steps[Hardened]:
        if not (reference := (yield from subject.reference())):
            raise ObstacleError("it has no reference: neither a fixed stage, nor an oracle with solve()")
        program = reference[1]
        findings = yield from subject.in_the_lab(
            "choose", program=program.own, assumes_valid=self._assumes_valid
        )
        if not findings["has_valid"] and not self._assumes_valid:
            raise ObstacleError(_NO_VALID)
        tests = tuple(
            ExtraTest(str(call), str(expected), bool(raises)) for call, expected, raises in findings["tests"]
        )
        extra = ExtraTests(subject.record.id, content_of(subject.record), observe_of(subject.oracle), tests)
        extra = yield from _those_that_grade(extra, subject, program.whole(program.own))
        return Hardened(extra, int(findings["unused_inputs"]))


def _those_that_grade(extra: ExtraTests, subject: Subject, reference: str) -> Steps[ExtraTests]:
    """Keep only the tests that the reference passes when it is graded as a repair, both inside and apart."""
    rig = rig_for(extra, subject.calibration.rig, stops=False)
    inside = yield from runs.ran(rig.inside(reference, [None]))
    apart = yield from runs.live(rig, reference, None, STAGE_TIMEOUTS)
    outcomes = [observed(inside.stdout), observed(apart.run.stdout)]
    if any(len(made) != len(extra.tests) for made in outcomes) or apart.logbook.uncrossed:
        cause = inside.cause or judged(apart.run, apart.logbook, Variant(None, len(extra.tests)), "").reason
        raise ObstacleError(f"the reference cannot be graded on its own extra tests: {cause}")
    kept = tuple(
        test for test, *made in zip(extra.tests, *outcomes, strict=True) if all(item.passed for item in made)
    )
    if not kept:
        raise ObstacleError("no test could be made that the reference passes as a repair")
    return replace(extra, tests=kept)
