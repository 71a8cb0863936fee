"""The one way to drive runs: a generator yields work, and is sent the executions."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from failuremap.sandbox.jobs import Execution, Work

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

_Asked = TypeVar("_Asked")
_Answer = TypeVar("_Answer")
_Result = TypeVar("_Result")
Steps = Generator[Sequence[Work], list[Execution], _Result]
_OPEN_PER_SLOT = 2  # so that a slot has more work queued while its last result is handled


def start(
    submit: Callable[[_Asked, Callable[[_Answer], None]], None],
    steps: Generator[Sequence[_Asked], list[_Answer], _Result],
    conclude: Callable[[_Result], None],
    sent: Any = None,
) -> None:
    """Submit what the generator yields, step by step, and call `conclude` with what it returns."""
    try:
        while not (works := steps.send(sent)):
            sent = []
    except StopIteration as end:
        conclude(end.value)
        return
    received: dict[int, _Answer] = {}

    def receive(position: int, answer: _Answer) -> None:
        received[position] = answer
        if len(received) == len(works):
            start(submit, steps, conclude, [received[position] for position in range(len(works))])

    for position, work in enumerate(works):
        submit(work, partial(receive, position))


def most_open(pool: Pool) -> int:
    """How many generators to run at once. It is kept low so that each can reuse what earlier ones learnt."""
    return _OPEN_PER_SLOT * pool.width


def _as_finished(pool: Pool, many: Iterable[Steps[_Result]]) -> Iterator[tuple[int, _Result]]:
    """Yield (position, result) for each generator as it finishes. `many` is read only as room frees up."""
    waiting, unfinished = enumerate(many), 0
    finished: dict[int, _Result] = {}
    while True:
        for position, steps in islice(waiting, max(0, most_open(pool) - unfinished)):
            unfinished += 1
            start(pool.submit, steps, partial(finished.__setitem__, position))
        if not unfinished:
            return
        if not finished:
            pool.wait()
        while finished:
            unfinished -= 1
            yield finished.popitem()


def streamed(pool: Pool, many: Iterable[Steps[_Result]]) -> Iterator[_Result]:
    """Yield each generator's result in input order, as soon as it and all before it have finished."""
    return by_position(_as_finished(pool, many))


def by_position(results: Iterable[tuple[int, _Result]]) -> Iterator[_Result]:
    early: dict[int, _Result] = {}
    due = 0
    for position, result in results:
        early[position] = result
        while due in early:
            yield early.pop(due)
            due += 1


def in_order(pool: Pool, many: Iterable[Steps[_Result]]) -> list[_Result]:
    return list(streamed(pool, many))


def run(pool: Pool, steps: Steps[_Result]) -> _Result:
    return in_order(pool, [steps])[0]


def at_once(result: _Result) -> Steps[_Result]:
    yield []
    return result


def executions_of(works: Sequence[Work]) -> Steps[list[Execution]]:
    return (yield works)


def together(
    many: Iterable[Generator[Sequence[_Asked], list[_Answer], _Result]],
) -> Generator[Sequence[_Asked], list[_Answer], list[_Result]]:
    """Run the generators side by side, submitting their next steps at once, and return their results."""
    unfinished = dict(enumerate(many))
    results: dict[int, _Result] = {}
    to_send: dict[int, Any] = dict.fromkeys(unfinished)
    while to_send:
        asked = {}
        for position, executions in to_send.items():
            try:
                asked[position] = unfinished[position].send(executions)
            except StopIteration as end:
                results[position] = end.value
        received = iter((yield [work for works in asked.values() for work in works]))
        to_send = {position: list(islice(received, len(works))) for position, works in asked.items()}
    return [results[position] for position in unfinished]
