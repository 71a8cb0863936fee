"""Trying for ourselves what a run says that the machine refused it, since a script can say so falsely.

Each trial asks for all that a run may have. It is slow, and is made only after such a claim.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from failuremap.model.options import MAX_SCRATCH_BYTES, MAX_THREADS, MIB

_PATIENCE = 30
# A limit on threads may be the user's, the kernel's, or that of a control group which we cannot see.
_START_THREADS = f"""
import _thread, os
_thread.stack_size(1 << 17)
held = _thread.allocate_lock()
held.acquire()
for _ in range({MAX_THREADS}):
    _thread.start_new_thread(held.acquire, ())
os._exit(0)
"""


def is_short_of_threads() -> bool:
    command = [sys.executable, "-I", "-S", "-c", _START_THREADS]
    env = os.environ | {"MALLOC_ARENA_MAX": "1"}  # or glibc reserves 64 MiB for each of the first threads
    try:
        subprocess.run(command, env=env, input=b"", capture_output=True, timeout=_PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError):
        return True
    return False


def is_short_of_quota(folder: str) -> bool:
    block = os.urandom(MIB)  # a file system may store zeros for nothing
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines([block] * (MAX_SCRATCH_BYTES // MIB))
    except OSError:
        return True
    return False
