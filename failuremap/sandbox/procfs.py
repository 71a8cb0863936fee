"""What /proc says about a running script. Where it says nothing, the answer is zero."""

from __future__ import annotations

import os
import stat
from contextlib import suppress


def threads(pid: int) -> list[str]:
    """The /proc folder of each thread."""
    try:
        return [f"/proc/{pid}/task/{name}" for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def seconds_on_and_awaiting_cpu(pid: int) -> tuple[float, float]:
    """How long all threads have run, and the longest that one was ready and had to wait."""
    ran = waited = 0
    for thread in threads(pid):
        if fields := _read(f"{thread}/schedstat").split():
            ran, waited = ran + int(fields[0]), max(waited, int(fields[1]))
    return ran / 1e9, waited / 1e9


def unlinked_bytes(pid: int) -> int:
    """The size of the files that it holds open and that have no name, such as a `TemporaryFile`."""
    sizes = {}
    for thread in threads(pid)[-1:]:  # threads share one table, and the first may have exited
        with suppress(OSError), os.scandir(f"{thread}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    status = descriptor.stat()
                    if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                        sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def oom_kills() -> int:
    """How many processes the kernel has killed for lack of memory, since boot."""
    counters = dict(line.split() for line in _read("/proc/vmstat").splitlines())
    return int(counters.get(b"oom_kill", 0))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
