"""What every way of running work offers, and pools that wrap another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from failuremap.sandbox.backend import Deliver
from failuremap.sandbox.jobs import Execution, Work


class Pool(Protocol):
    """All work is delivered exactly once, in the caller's thread, from within `submit` or `wait`."""

    @property
    def width(self) -> int:
        """How much work is under way at once."""

    @property
    def appetite(self) -> int:
        """How much work should be outstanding for it to run at its best."""

    def submit(self, work: Work, deliver: Deliver) -> None: ...

    def withdraw(self, works: Sequence[Work]) -> bool:
        """Forget all of this work if none of it has started, and say whether it did."""

    def wait(self) -> None:
        """Return once something has been delivered, the appetite has grown, or `wake` has been called."""

    def wake(self) -> None:
        """Make `wait` return. This is the only method that another thread may call."""

    def close(self) -> None: ...


class WrappedPool:
    """Passes everything on to another pool. A subclass overrides what it does differently."""

    def __init__(self, inner: Pool) -> None:
        self._inner = inner

    @property
    def width(self) -> int:
        return self._inner.width

    @property
    def appetite(self) -> int:
        return self._inner.appetite

    def submit(self, work: Work, deliver: Deliver) -> None:
        self._inner.submit(work, deliver)

    def withdraw(self, works: Sequence[Work]) -> bool:
        return self._inner.withdraw(works)

    def wait(self) -> None:
        self._inner.wait()

    def wake(self) -> None:
        self._inner.wake()

    def close(self) -> None:
        self._inner.close()


class CountingPool(WrappedPool):
    """Reports progress: `tell` is given how many runs have ended, and how many have been asked for so far."""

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
