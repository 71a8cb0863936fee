"""The interface of every sandbox: a `Sandbox` describes itself, and makes the `Backend` that runs work."""

from __future__ import annotations

import hashlib
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from failuremap.sandbox.jobs import Execution, Work
from failuremap.sandbox.options import Capabilities, Environment, RunOptions

Deliver = Callable[[Execution], None]


class Sandbox(Protocol):
    """A way to confine scripts that this machine has. It holds no process."""

    @property
    def options(self) -> RunOptions:
        """The options that it was prepared for, with `auto` resolved to a runner."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def environment(self) -> Environment: ...

    def terms(self) -> dict[str, str]:
        """The facts that a report states about its runs, which every machine of a cluster must share."""

    def fingerprint(self) -> str:
        """A digest of all that a run depends on, besides its job. It has no path, so a cache can be moved."""

    def new_backend(self, jobs: int) -> Backend: ...


@dataclass(slots=True, eq=False)
class Ticket:
    """Work on its way through a pool."""

    work: Work
    deliver: Deliver
    bytecode: bytes = b""  # of a lone job, if it was compiled while it waited
    started: bool = False
    second_try: bool = False


class Backend(Protocol):
    """The processes of a sandbox. The queue and the second tries are the pool's own.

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


class Bell:
    """A descriptor to wait on beside others, which any thread may make readable."""

    def __init__(self) -> None:
        self._ear, self._rope = socket.socketpair()
        self._rope.setblocking(False)

    def fileno(self) -> int:
        return self._ear.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # it is ringing already, or is closed
            self._rope.send(b".")

    def silence(self) -> None:
        self._ear.recv(1 << 12)

    def close(self) -> None:
        self._ear.close()
        self._rope.close()


def code_digest(folders: tuple[str, ...] = ("sandbox", "guest")) -> str:
    """A digest of our code in these folders: by default, all that confines a run or takes part in one."""
    package = Path(__file__).parents[1]
    files = [path for folder in folders for path in (package / folder).rglob("*.py")]
    return hashlib.sha256(b"\0".join(sorted(path.read_bytes() for path in files))).hexdigest()[:16]
