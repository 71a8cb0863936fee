"""What every way of running jobs offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from failuremap.model.execution import Execution, Job

Deliver = Callable[[Execution], None]


class Pool(Protocol):
    """Every job is delivered exactly once, in the caller's thread, from within `submit` or `wait`."""

    @property
    def appetite(self) -> int:
        """How many jobs should be outstanding to keep it busy."""

    def submit(self, job: Job, deliver: Deliver) -> None: ...

    def wait(self) -> None:
        """Return once something has been delivered, or the appetite has grown."""

    def close(self) -> None: ...
