"""Why a run ended: by itself, on one of our limits, or on one of the machine's, which is no verdict.

A script can say falsely that the machine refused it something. So after such a claim we ask the machine
ourselves for all that a run may have.
"""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import sys
import tempfile
from typing import NamedTuple

from failuremap.sandbox.jobs import Ending, Execution
from failuremap.sandbox.kernel import procfs
from failuremap.sandbox.kernel.confinement import Confinement
from failuremap.sandbox.kernel.scratch import Scratch
from failuremap.sandbox.limits import TOO_MANY_BYTES, fault, too_much_memory, too_slow
from failuremap.sandbox.options import LEAST_MEMORY, MAX_SCRATCH_BYTES, MAX_THREADS
from failuremap.sizes import MIB, size_text

_FULL_DISK = "the disk that holds the scratch folder is full, or nearly; set TMPDIR to another"
_FREE_THREAD = 40 * MIB  # what a free-threaded Python reserves for each new thread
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


class _UserLimit(NamedTuple):
    resource: int
    name: str


# For each thing that a script can run out of, the user's limits that could be the reason.
_USER_LIMITS = {
    b"memory": (
        _UserLimit(resource.RLIMIT_AS, "memory (ulimit -v)"),
        _UserLimit(resource.RLIMIT_DATA, "memory (ulimit -d)"),
    ),
    b"file-size": (_UserLimit(resource.RLIMIT_FSIZE, "file size (ulimit -f)"),),
    b"open-files": (_UserLimit(resource.RLIMIT_NOFILE, "open files (ulimit -n)"),),
    b"cpu": (_UserLimit(resource.RLIMIT_CPU, "CPU time (ulimit -t)"),),
    b"stack": (_UserLimit(resource.RLIMIT_STACK, "stack size (ulimit -s)"),),
}
_SUSPECTED_OF_SIGNAL: dict[int, bytes] = {
    signal.SIGXCPU: b"cpu",
    signal.SIGKILL: b"cpu",
    signal.SIGXFSZ: b"file-size",
    signal.SIGSEGV: b"stack",
}


def timed_out(confinement: Confinement, threads: int) -> Execution:
    if threads and (cause := _lack_of_room(confinement, threads)):  # starting a thread with no room can hang
        return fault(cause)
    return Execution(Ending.TIMEOUT, cause=too_slow(confinement.options.timeout))


def ended(
    confinement: Confinement,
    scratch: Scratch,
    wait_status: int,
    stdout: bytes,
    stderr: bytes,
    *,
    exhausted: bytes,
    threads: int,
) -> Execution:
    """The execution of a run that has ended. `threads` is the most that it was seen to have started."""
    exit_code = os.waitstatus_to_exitcode(wait_status)
    full_disk = _FULL_DISK if scratch.may_have_run_out() else ""
    if cause := _fault_of_the_machine(confinement, scratch, exhausted, exit_code, full_disk):
        return fault(cause)
    no_room = _lack_of_room(confinement, threads)
    if no_room and (exhausted == b"memory" or exit_code < 0):
        return fault(no_room)
    if exhausted == b"memory":
        return Execution(Ending.MEMORY, cause=too_much_memory(confinement.options.memory))
    if exhausted == b"file-size" or exit_code == -signal.SIGXFSZ:
        return Execution(Ending.OUTPUT_LIMIT, cause=TOO_MANY_BYTES)
    if exit_code == -signal.SIGXCPU:
        return timed_out(confinement, threads)
    # A traceback or a warning should not differ by the random name of the folder.
    stderr = stderr.replace(os.fsencode(scratch.path) + b"/", b"")
    if exit_code < 0:
        return Execution(Ending.SIGNALLED, None, stdout, stderr, f"killed by {_signal_name(-exit_code)}")
    low_limit = _users_limit(confinement, b"memory") if b"MemoryError" in stdout else ""
    doubt = full_disk or low_limit or no_room
    return Execution(Ending.EXITED, exit_code, stdout, stderr, doubt=doubt)


def _fault_of_the_machine(
    confinement: Confinement, scratch: Scratch, exhausted: bytes, exit_code: int, full_disk: str
) -> str:
    """A cause that blames the machine, or "". The run's word for what it `exhausted` is never enough."""
    if exhausted == b"threads" and _is_short_of_threads():
        return "the machine refused the run a thread; raise ulimit -u, or the container's limit on pids"
    if exhausted == b"quota" and _is_short_of_quota(os.path.dirname(scratch.path)):
        return _FULL_DISK
    if full_disk and (exhausted == b"disk" or exit_code == -signal.SIGBUS):
        return _FULL_DISK
    if exit_code == -signal.SIGKILL and procfs.oom_kills() > confinement.oom_kills_at_start:
        return "the machine ran out of memory and killed the run; lower --jobs or --memory"
    return _users_limit(confinement, exhausted or _SUSPECTED_OF_SIGNAL.get(-exit_code, b""))


def _lack_of_room(confinement: Confinement, threads: int) -> str:
    """A cause that blames the interpreter, if it reserves over half of the script's memory; or else ""."""
    interpreter, limit = confinement.interpreter, confinement.options.memory
    taken = interpreter.address_space + (threads * _FREE_THREAD if interpreter.free_threaded else 0)
    if taken <= max(limit // 2, LEAST_MEMORY):
        return ""
    return f"this Python reserves most of the {size_text(limit)} of address space for itself; raise --memory"


def _users_limit(confinement: Confinement, exhausted: bytes) -> str:
    for limit in _USER_LIMITS.get(exhausted, ()):
        if limit.resource in confinement.rlimits.lowered:
            return f"the run hit your own hard limit on {limit.name}, which is lower than fmap's"
    return ""


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in tuple(signal.Signals) else f"signal {number}"


def _is_short_of_threads() -> bool:
    command = [sys.executable, "-I", "-S", "-c", _START_THREADS]
    env = os.environ | {"MALLOC_ARENA_MAX": "1"}  # or glibc reserves 64 MiB for each of the first threads
    try:
        subprocess.run(command, env=env, input=b"", capture_output=True, timeout=_PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError):
        return True
    return False


def _is_short_of_quota(folder: str) -> bool:
    block = os.urandom(MIB)  # a file system may store zeros for nothing
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines([block] * (MAX_SCRATCH_BYTES // MIB))
    except OSError:
        return True
    return False
