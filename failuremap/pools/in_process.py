"""Driving tasks in this process, on a pool. A worker does the same with those that it is sent."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from failuremap.pools import steps
from failuremap.pools.delegation import Conclude, Task
from failuremap.sandbox.backend import Deliver
from failuremap.sandbox.jobs import Work

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

_FEWEST_RUNS_OF_A_TASK = 2  # a record has two stages or more


@dataclass(slots=True, eq=False)
class _Begun:
    conclude: Conclude
    asked_for: list[Work]


class InProcess:
    """A runner of tasks that owns its pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._waiting: deque[tuple[Task, Conclude]] = deque()
        self._begun: dict[_Begun, None] = {}

    @property
    def room(self) -> int:
        return steps.most_open(self._pool)

    @property
    def appetite(self) -> int:
        return self._pool.appetite // _FEWEST_RUNS_OF_A_TASK

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._begun)

    def expect(self, count: int) -> None:
        """Nothing needs to be prepared."""

    def delegate(self, task: Task, conclude: Conclude) -> None:
        self._waiting.append((task, conclude))

    def wait(self) -> None:
        while self._waiting:
            if len(self._begun) >= (self.appetite if self._waiting[0][0].starts_early else self.room):
                break
            task, conclude = self._waiting.popleft()
            self._begun[begun := _Begun(conclude, [])] = None
            steps.start(partial(self._submit, begun), task.steps(), partial(self._conclude, begun))
            if begun not in self._begun:  # it needed no run
                return
        self._pool.wait()

    def wake(self) -> None:
        self._pool.wake()

    def close(self) -> None:
        self._pool.close()

    def withdraw_unstarted(self) -> Sequence[Conclude]:
        """Forget each task of which no script has started, and give what would have concluded it."""
        unstarted = [begun for begun in self._begun if self._pool.withdraw(begun.asked_for)]
        for begun in unstarted:
            del self._begun[begun]
        waiting, self._waiting = self._waiting, deque()
        return [*(begun.conclude for begun in unstarted), *(conclude for _, conclude in waiting)]

    def _submit(self, begun: _Begun, work: Work, deliver: Deliver) -> None:
        begun.asked_for.append(work)
        self._pool.submit(work, deliver)

    def _conclude(self, begun: _Begun, result: object) -> None:
        del self._begun[begun]
        begun.conclude(result)
