"""What both sandboxes share in holding a run to its limits: the clock, and the words for each cause."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import Protocol

from failuremap.sandbox.jobs import Ending, Execution, GuestProgram
from failuremap.sandbox.options import (
    MAX_LARGE_STREAM_BYTES,
    MAX_SCRATCH_BYTES,
    MAX_SCRATCH_ENTRIES,
    MAX_STREAM_BYTES,
)
from failuremap.sandbox.server.wire import EXHAUSTED
from failuremap.sizes import size_text

TOO_MANY_BYTES = f"wrote more than {size_text(MAX_SCRATCH_BYTES)} to its scratch folder"
TOO_MANY_ENTRIES = f"made more than {MAX_SCRATCH_ENTRIES:,} entries in its scratch folder"
TOO_BUSY = "this machine was too busy to tell whether the script ends in time"
LOOK_INTERVAL = 0.02
_STALL = 0.25  # a gap this long between two looks means that this process was not running either
_UNFAIR_SHARE = 0.1  # of the timeout
_MOST_TIMEOUTS = 10  # how long a second try may last
_ANYTHING = re.compile(re.escape(EXHAUSTED[0]))
_OTHER_THAN_MEMORY = re.compile(_ANYTHING.pattern + b"(?!memory\0)")


def fault(cause: str) -> Execution:
    """The execution of a run that the machine spoilt."""
    return Execution(Ending.HARNESS_FAULT, cause=cause)


def too_slow(timeout: float) -> str:
    return f"still running after {timeout:g} s (--timeout)"


def too_much_memory(memory: int) -> str:
    return f"needs more than {size_text(memory)} (--memory)"


def too_much_output(guest: GuestProgram | None, stream: str) -> str:
    return f"wrote more than {size_text(most_output(guest))} to {stream}"


def most_output(guest: GuestProgram | None) -> int:
    return MAX_LARGE_STREAM_BYTES if guest and guest.has_large_output else MAX_STREAM_BYTES


def what_ran_out(guest: GuestProgram | None, stderr: bytes) -> tuple[bytes, bytes]:
    """The resource that a run says it has run out of, if any, and its stderr without that.

    Code under a guest program could forge this to blame the machine. So at most its `memory` is believed.
    """
    if guest:
        stderr = (_OTHER_THAN_MEMORY if guest.may_claim_memory else _ANYTHING).sub(b"\0 ", stderr)
    before, _, rest = stderr.partition(EXHAUSTED[0])
    exhausted, _, after = rest.partition(EXHAUSTED[1])
    return exhausted, before + after


def last_line(output: bytes | bytearray) -> str:
    whole_lines = output[: output.rfind(b"\n") + 1] or output
    return whole_lines.strip().rpartition(b"\n")[2].decode(errors="replace")


class Reading(Enum):
    IN_TIME = auto()
    OUT_OF_TIME = auto()
    STARVED = auto()


class Processes(Protocol):
    def cpu_seconds(self, pid: int) -> float: ...

    def wants_to_run(self, pid: int) -> bool: ...


class Clock:
    """Times one run. A `patient` clock, for a second try, leaves out the time that it waited for a core."""

    def __init__(self, timeout: float, now: float, *, patient: bool, processes: Processes) -> None:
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
