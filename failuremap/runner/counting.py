"""A pool that says how much of its work is done."""

from __future__ import annotations

from collections.abc import Callable

from failuremap.model.execution import Execution, Work
from failuremap.runner.pool import Deliver, Pool, WrappedPool


class CountingPool(WrappedPool):
    """`tell` is given how many runs have ended, and how many have been asked for so far."""

    def __init__(self, inner: Pool, tell: Callable[[int, int], None]) -> None:
        super().__init__(inner)
        self._tell = tell
        self._done = self._asked = 0

    def submit(self, work: Work, deliver: Deliver) -> None:
        def counted(execution: Execution) -> None:
            self._done += 1
            self._tell(self._done, self._asked)
            deliver(execution)

        self._asked += 1
        self._tell(self._done, self._asked)
        super().submit(work, counted)
