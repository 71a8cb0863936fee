"""Running work on this machine's cores."""

from __future__ import annotations

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import TracebackType
from typing import Self

from failuremap.sandbox.backend import Deliver, Sandbox, Ticket
from failuremap.sandbox.jobs import Execution, Work
from failuremap.sandbox.limits import LOOK_INTERVAL

_RUNS_AHEAD = 96  # time enough for a back end to prepare them


class LocalPool:
    """A queue in front of a back end. Work that meets a fault of the machine gets one more try.

    The caller drives the back end by calling `wait`. While the caller is away, blocked on a pager for
    instance, a watchdog thread drives it, so that no script is ever free of its limits. Work is started and
    delivered only in the caller's thread.
    """

    def __init__(self, sandbox: Sandbox, jobs: int | None = None) -> None:
        self._backend = sandbox.new_backend(jobs or sandbox.options.jobs or usable_cores())
        self.width = self._backend.slots
        self.appetite = 2 * self.width + _RUNS_AHEAD
        self._queue: deque[Ticket] = deque()
        self._running = 0
        self._finished: deque[tuple[Ticket, Execution]] = deque()
        self._lock = threading.Lock()
        self._last_turn = time.monotonic()
        self._is_woken = False
        self._closed = threading.Event()
        self._watchdog = threading.Thread(target=self._stand_in, name="fmap-watchdog", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._backend.close()

    def submit(self, work: Work, deliver: Deliver) -> None:
        ticket = Ticket(work, deliver)
        with self._lock:
            if not self._watchdog.ident:  # until now the process could fork safely
                self._watchdog.start()
            self._queue.append(ticket)
            self._backend.expect(ticket)
            self._start_queued()

    def wait(self) -> None:
        with self._lock:
            self._start_queued()
            while self._running and not self._finished and not self._is_woken:
                self._turn(wait=True)
                self._start_queued()
            self._is_woken = False
        while self._finished:
            ticket, execution = self._finished.popleft()
            ticket.deliver(execution)

    def wake(self) -> None:
        self._is_woken = True
        self._backend.wake()

    def withdraw(self, works: Sequence[Work]) -> bool:
        with self._lock:
            asked = set(map(id, works))
            unstarted = [ticket for ticket in self._queue if id(ticket.work) in asked and not ticket.started]
            if len(unstarted) != len(works):
                return False
            for ticket in unstarted:
                self._queue.remove(ticket)
            return True

    def _stand_in(self) -> None:
        while not self._closed.wait(2 * LOOK_INTERVAL):
            if time.monotonic() - self._last_turn > LOOK_INTERVAL and self._lock.acquire(blocking=False):
                try:
                    if not self._closed.is_set():
                        self._turn(wait=False)
                finally:
                    self._lock.release()

    def _start_queued(self) -> None:
        while self._queue and self._running < self.width:
            ticket = self._queue.popleft()
            ticket.started = True
            self._running += 1
            self._backend.start(ticket)

    def _turn(self, *, wait: bool) -> None:
        for ticket, execution in self._backend.collect(wait=wait):
            self._running -= 1
            if execution.fault and not ticket.second_try:
                ticket.second_try = True
                self._queue.appendleft(ticket)
            else:
                self._finished.append((ticket, execution))
        self._last_turn = time.monotonic()


def usable_cores(root: Path = Path("/")) -> int:
    """How many cores this process may use, which in a container is not how many the host has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([allowed, *map(math.ceil, _quotas(root))]))


def _quotas(root: Path) -> Iterator[float]:
    """The CPU quota of this process's control group and of each above it, in cores."""
    try:
        groups = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in groups):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        below = PurePosixPath(group.lstrip("/"))
        for level in (below, *below.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            with suppress(OSError, ValueError):  # no such level here, or "max"
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield quota / period
