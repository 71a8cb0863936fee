"""A pool that says how much of its work is done."""

from __future__ import annotations

from collections.abc import Callable

from failuremap.model.execution import Execution, Work
from failuremap.runner.pool import Deliver, Pool


class CountingPool:
    """`tell` is given how many runs have ended, and how many have been asked for so far."""

    def __init__(self, inner: Pool, tell: Callable[[int, int], None]) -> None:
        self.wait, self.wake, self.close = inner.wait, inner.wake, inner.close
        self._inner = inner
        self._tell = tell
        self._done = self._asked = 0

    @property
    def width(self) -> int:
        return self._inner.width

    @property
    def appetite(self) -> int:
        return self._inner.appetite

    def submit(self, work: Work, deliver: Deliver) -> None:
        def counted(execution: Execution) -> None:
            self._done += 1
            self._tell(self._done, self._asked)
            deliver(execution)

        self._asked += 1
        self._tell(self._done, self._asked)
        self._inner.submit(work, counted)
