"""Reading what /proc says about a running script. What cannot be read counts as zero or empty."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

_CARRIES_FILES = re.compile(rb"scm_fds:\s*[1-9]")


def threads(pid: int) -> list[str]:
    """The /proc folder of each thread."""
    try:
        return [f"/proc/{pid}/task/{name}" for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def cpu_seconds(pid: int) -> float:
    """The CPU time of all of the process's threads, including those that have ended."""
    return sum(map(int, _status(f"/proc/{pid}")[11:13])) / os.sysconf("SC_CLK_TCK")


def wants_to_run(pid: int) -> bool:
    """Whether a thread is running, waiting for a core, or waiting for the disk."""
    return any(_status(thread)[:1] in ([b"R"], [b"D"]) for thread in threads(pid))


def unnamed_files(pid: int, scratch: str) -> tuple[int, bool]:
    """The bytes in the process's deleted but open files, such as a `TemporaryFile`, and a flag.

    The flag is true if there seems to be a file that cannot be measured: one that is held only by a memory
    mapping, or is being sent through a socket.
    """
    sizes: dict[int, int] = {}
    mapped: set[int] = set()
    in_passage = False
    for thread in threads(pid)[-1:]:  # threads share these tables, and the first may have exited
        for line in _read(f"{thread}/maps").splitlines():
            if line.endswith(b" (deleted)") and os.fsencode(os.path.basename(scratch)) in line:
                mapped.add(int(line.split()[4]))
        with suppress(OSError), os.scandir(f"{thread}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    status = descriptor.stat()
                    if stat.S_ISREG(status.st_mode):
                        sizes[status.st_ino] = 0 if status.st_nlink else status.st_size
                    elif stat.S_ISSOCK(status.st_mode):
                        in_passage |= bool(_CARRIES_FILES.search(_read(f"{thread}/fdinfo/{descriptor.name}")))
    return sum(sizes.values()), in_passage or not mapped <= sizes.keys()


def _status(folder: str) -> list[bytes]:
    """The fields of `stat` that follow the name, which may itself hold spaces and brackets."""
    return _read(f"{folder}/stat").rpartition(b")")[2].split()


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
