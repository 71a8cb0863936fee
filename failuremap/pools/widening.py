"""Running tasks in this process, until there are enough to be worth starting a worker for each core."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from failuremap.pools.delegation import Conclude, Task, TaskRunner
from failuremap.pools.in_process import InProcess
from failuremap.sandbox.choice import tell_once

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

WORTH_WORKERS = 256  # small tasks; one process gets through about so many while workers start


class Widening:
    """`new_pool` must pickle. It is given how many scripts that pool is to run at once."""

    def __init__(self, new_pool: Callable[[int], Pool], workers: int, jobs: int) -> None:
        self._new_pool, self._workers, self._jobs = new_pool, workers, jobs
        self._narrow: InProcess | None = InProcess(new_pool(jobs))
        self._runner: TaskRunner = self._narrow
        self._expected = 0
        self._held_back: list[tuple[Task, Conclude]] = []  # until it is known where they are to run

    @property
    def room(self) -> int:
        return self._runner.room

    @property
    def appetite(self) -> int:
        return max(self._runner.appetite, WORTH_WORKERS)

    def expect(self, count: int) -> None:
        self._expected += count

    def delegate(self, task: Task, conclude: Conclude) -> None:
        self._held_back.append((task, conclude))

    def wait(self) -> None:
        if self._narrow and self._expected >= WORTH_WORKERS:
            if not self._narrow.is_idle:  # or more than `jobs` scripts would run at once
                self._narrow.wait()
                return
            self._widen(self._narrow)
            return  # there is room for more tasks now, and a call of `wake` may have gone to the old runner
        held_back, self._held_back = self._held_back, []
        for task, conclude in held_back:
            self._runner.delegate(task, conclude)
        self._runner.wait()

    def wake(self) -> None:
        self._runner.wake()

    def close(self) -> None:
        self._runner.close()

    def _widen(self, narrow: InProcess) -> None:
        from failuremap.pools.local_workers import LocalWorkers
        from failuremap.pools.on_workers import OnWorkers

        self._narrow = None
        try:
            self._runner = OnWorkers(LocalWorkers(self._new_pool, self._workers, self._jobs))
        except OSError as error:
            tell_once(f"one process does all the judging, since no workers could be started: {error}")
        else:
            narrow.close()
