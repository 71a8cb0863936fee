"""Extra tests for each record whose oracle says which inputs count."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass

from failuremap.errors import RefusedError, SandboxError, UnjudgedError
from failuremap.grading.exam_making import ExamMaker
from failuremap.grading.hidden.hidden_judgement import asks_something_new
from failuremap.grading.hidden.making_tests import Made, made
from failuremap.grading.hidden.stored_tests import extra_line
from failuremap.grading.mutation_runs import Subject
from failuremap.grading.oracles import Oracles
from failuremap.guest.requests import ObstacleError
from failuremap.pools.steps import Steps, streamed
from failuremap.record.json_values import counted
from failuremap.record.record import Origin, Record, Rejected
from failuremap.writing.destinations import report_destination
from failuremap.writing.notices import warn

_UNUSED = "of its oracle's inputs gave no test: each must be valid, short and quick, with a steady answer"
_NO_VALID = (
    "it has no oracle with valid(), so nothing says which inputs its contract covers (see --assume-valid)"
)


@dataclass(frozen=True, slots=True)
class Unhardened:
    id: str | None
    origin: Origin
    reason: str
    is_the_machines_fault: bool = False


def write_extra_tests(
    hardener: Hardener,
    entries: Iterable[Record | Rejected],
    oracles: Oracles,
    output: str,
    inputs: Iterable[str],
) -> None:
    """Write a line of tests for each record that can be hardened, and name the others."""
    records, tests, met_a_fault = 0, 0, False
    with (
        report_destination("harden", output, inputs) as stream,
        closing(hardener.results(entries)) as results,
    ):
        for result in results:
            if isinstance(result, Unhardened):
                warn(f"left out {result.id or 'an entry'} ({result.origin}): {result.reason}")
                met_a_fault |= result.is_the_machines_fault
                continue
            stream.write(extra_line(result.hidden.extra))
            records, tests = records + 1, tests + len(result.hidden.extra.tests)
            if result.unused_inputs:
                warn(f"{result.hidden.extra.task_id}: {result.unused_inputs:,} {_UNUSED}")
        oracles.warn_of_unmatched(hardener.ids)
        if not records:
            fault = UnjudgedError if met_a_fault else RefusedError
            raise fault(f"no record could be hardened, so {output} was not written")
    warn(f"wrote {output}: {tests:,} tests for {counted(records, 'record')}")


class Hardener:
    def __init__(self, exam_maker: ExamMaker, oracles: Oracles, seed: int, *, assume_valid: bool) -> None:
        self._exam_maker = exam_maker
        self._oracles = oracles
        self._seed = seed
        self._assumes_valid = assume_valid
        self.ids: set[str | None] = set()

    def results(self, entries: Iterable[Record | Rejected]) -> Generator[Made | Unhardened, None, None]:
        with closing(self._exam_maker.new_pool()) as pool:
            yield from streamed(pool, map(self._result, entries))

    def _result(self, entry: Record | Rejected) -> Steps[Made | Unhardened]:
        if entry.id is not None and entry.id in self.ids:
            return Unhardened(entry.id, entry.origin, "an earlier record has its id")
        self.ids.add(entry.id)
        try:
            exam = yield from self._exam_maker.exam_for(entry)
            return (yield from self._made(Subject.of(entry, exam, self._oracles, self._seed)))
        except (ObstacleError, SandboxError) as error:
            return Unhardened(entry.id, entry.origin, str(error), isinstance(error, SandboxError))

    def _made(self, subject: Subject) -> Steps[Made]:
        if not (reference := (yield from subject.reference())):
            raise ObstacleError("it has no reference: neither a fixed stage, nor an oracle with solve()")
        result = yield from made(subject, reference[1], needs_valid=True, assumes_valid=self._assumes_valid)
        if not result.hidden.extra.exact:
            raise ObstacleError(_NO_VALID)
        if not asks_something_new(result.hidden.extra.tests):
            raise ObstacleError(
                "no new call could be made that is valid and has an answer that can be tested"
            )
        return result
