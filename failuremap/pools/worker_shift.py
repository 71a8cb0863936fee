"""What a worker does with batches of tasks, on this machine or in a cluster, and what it reports back.

A worker reads and judges, as `fmap` itself would. Scripts run only in the sandbox of its pool.
"""

from __future__ import annotations

import io
import pickle
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from failuremap.pools.delegation import Conclude, Task
from failuremap.pools.in_process import InProcess
from failuremap.pools.steps import Steps
from failuremap.record.json_values import allow_long_integers

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool


class Raised(NamedTuple):
    """In place of a task's result."""

    error: Exception


class Report(NamedTuple):
    """Since the last report: the tasks that concluded, those that go back unstarted, and the time at work."""

    concluded: list[int]
    pickled_results: bytes
    handed_back: list[int]
    seconds: float

    def results(self) -> Iterator[tuple[int, Any]]:
        allow_long_integers()
        unpickler = pickle.Unpickler(io.BytesIO(self.pickled_results))
        return ((number, unpickler.load()) for number in self.concluded)


def batch_of(tasks: Sequence[tuple[int, Task]]) -> bytes:
    return pickle.dumps([(number, *task) for number, task in tasks], pickle.HIGHEST_PROTOCOL)


class Shift:
    def __init__(self, pool: Pool) -> None:
        allow_long_integers()
        self._runner = InProcess(pool)
        self._held: dict[int, tuple[Conclude, float]] = {}  # by number, with the time at which each came
        self._begin_a_report()

    @property
    def held(self) -> int:
        return len(self._held)

    @property
    def concluded(self) -> int:
        return len(self._concluded)

    @property
    def bytes_to_report(self) -> int:
        return self._results.tell()

    @property
    def seconds_at_work(self) -> float:
        return time.monotonic() - self._since

    def take(self, batch: bytes) -> None:
        now = time.monotonic()
        if not (self._held or self._concluded):
            self._since = now
        for number, *fields in pickle.loads(batch):
            task, conclude = Task(*fields), partial(self._conclude, number)
            self._held[number] = conclude, now
            self._runner.delegate(Task(_guarded, (task,), task.size, task.starts_early), conclude)

    def work(self) -> None:
        self._runner.wait()

    def hand_back(self, patience: float) -> None:
        """Give up the unstarted tasks, for other workers, if one that is held came so many seconds ago."""
        if self._held and time.monotonic() - next(iter(self._held.values()))[1] >= patience:
            numbers = {conclude: number for number, (conclude, _) in self._held.items()}
            for conclude in self._runner.withdraw_unstarted():
                self._handed_back.append(numbers[conclude])
                del self._held[numbers[conclude]]

    def report(self) -> Report:
        report = Report(self._concluded, self._results.getvalue(), self._handed_back, self.seconds_at_work)
        self._begin_a_report()
        return report

    def _conclude(self, number: int, result: object) -> None:
        self._pickler.dump(result)
        self._concluded.append(number)
        del self._held[number]

    def _begin_a_report(self) -> None:
        self._concluded: list[int] = []
        self._handed_back: list[int] = []
        self._results = io.BytesIO()
        self._pickler = pickle.Pickler(self._results, pickle.HIGHEST_PROTOCOL)
        self._since = time.monotonic()


def _guarded(task: Task) -> Steps[Any]:
    try:
        return (yield from task.steps())
    except Exception as error:
        import traceback

        error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return Raised(error)
