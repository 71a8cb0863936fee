"""Whether a run is out of time, and whether that is its own doing."""

from __future__ import annotations

from enum import Enum, auto
from typing import Protocol

from failuremap.sandbox import procfs

LOOK_INTERVAL = 0.02
_STALL = 0.25  # a gap this long between two looks means that this process was not running either
_UNFAIR_SHARE = 0.1  # of the timeout
_MOST_TIMEOUTS = 10  # how long a second try may last


class Reading(Enum):
    IN_TIME = auto()
    OUT_OF_TIME = auto()
    STARVED = auto()


class Processes(Protocol):
    def cpu_seconds(self, pid: int) -> float: ...

    def wants_to_run(self, pid: int) -> bool: ...


class Clock:
    """Times one run. A `patient` clock, for a second try, leaves out the time that it waited for a core."""

    def __init__(self, timeout: float, now: float, *, patient: bool, processes: Processes = procfs) -> None:
        self._processes = processes
        self._ran: dict[int, float] = {}
        self._timeout = timeout
        self._patient = patient
        self._start = self._last_read = now
        self._stalled = self._wanted = 0.0

    def read(self, pids: list[int], now: float, overdue: float) -> Reading:
        """Sample the processes, and say whether the run is in time. This look is `overdue` seconds late.

        The two sides of a pair wait for each other, so time that is denied to either is denied to both.
        """
        interval, self._last_read = now - self._last_read, now
        if overdue > _STALL:
            self._stalled += overdue
        elif any(map(self._processes.wants_to_run, pids)):
            self._wanted += interval
        for pid in pids:  # a partner may be gone by the end
            self._ran[pid] = max(self._ran.get(pid, 0), self._processes.cpu_seconds(pid))
        elapsed = now - self._start
        if elapsed < self._timeout:
            return Reading.IN_TIME
        # Sampled, because the kernel's own count of waiting is lost with each thread that ends.
        denied = max(0, self._wanted - sum(self._ran.values())) + self._stalled
        if denied <= _UNFAIR_SHARE * self._timeout or (self._patient and elapsed - denied >= self._timeout):
            return Reading.OUT_OF_TIME
        if self._patient and elapsed - self._stalled < _MOST_TIMEOUTS * self._timeout:
            return Reading.IN_TIME
        return Reading.STARVED
