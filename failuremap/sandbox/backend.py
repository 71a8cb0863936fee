"""Work on its way through a pool.

What `LocalPool` needs of a way to run scripts. The queue and the second tries are the pool's own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from failuremap.sandbox.jobs import Execution, Work

Deliver = Callable[[Execution], None]


@dataclass(slots=True, eq=False)
class Ticket:
    work: Work
    deliver: Deliver
    bytecode: bytes = b""  # of a lone job, if it was compiled while it waited
    started: bool = False
    second_try: bool = False


class Backend(Protocol):
    """A way to run scripts.

    One thread calls it at a time. A fault of the machine is an execution, never an exception.
    """

    @property
    def slots(self) -> int:
        """How many tickets may be running at once. The two sides of a pair take turns, and share a slot."""

    def expect(self, ticket: Ticket) -> None:
        """Called when a ticket joins the queue, so that the back end can prepare it while it waits."""

    def start(self, ticket: Ticket) -> None: ...

    def collect(self, *, wait: bool) -> list[tuple[Ticket, Execution]]:
        """Enforce the limits on running work, and return what has ended.

        That may be nothing, even with `wait`.
        """

    def wake(self) -> None:
        """Cut a wait short. Any thread may call this at any time."""

    def close(self) -> None:
        """End whatever is running."""
