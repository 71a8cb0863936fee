"""Work that alternates between running jobs and looking at them, written as a generator."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from failuremap.model.errors import SandboxError
from failuremap.model.execution import Exchange, Job, Pair

if TYPE_CHECKING:
    from failuremap.runner.pairs import PairPool

_Result = TypeVar("_Result")
Steps = Generator[Sequence[Pair | Job], list[Exchange], _Result]
_OPEN_PER_JOB = 4


def run_all(pool: PairPool, works: Iterable[Steps[_Result]]) -> list[_Result]:
    """Each yields jobs, and is sent their exchanges; or is thrown a `SandboxError`, if one had a fault."""
    results: dict[int, _Result] = {}

    def advance(position: int, work: Steps[_Result], exchanges: list[Exchange] | None) -> None:
        try:
            jobs = next(work) if exchanges is None else _resume(work, exchanges)
        except StopIteration as end:
            results[position] = end.value
            return
        received: dict[int, Exchange] = {}

        def receive(index: int, exchange: Exchange) -> None:
            received[index] = exchange
            if len(received) == len(jobs):
                advance(position, work, [received[index] for index in range(len(jobs))])

        if not jobs:
            advance(position, work, [])
        for index, job in enumerate(jobs):
            pool.submit(job, partial(receive, index))

    begun = 0
    for work in works:
        advance(begun, work, None)
        begun += 1
        while begun - len(results) >= _OPEN_PER_JOB * pool.jobs:
            pool.wait()
    while len(results) < begun:
        pool.wait()
    return [results[position] for position in range(begun)]


def _resume(work: Steps[_Result], exchanges: list[Exchange]) -> Sequence[Pair | Job]:
    fault = next((exchange.fault for exchange in exchanges if exchange.fault), None)
    return work.throw(SandboxError(fault)) if fault else work.send(exchanges)
