"""Why a run ended: by itself, on one of our limits, or on one of the machine's, which is no verdict."""

from __future__ import annotations

import os
import resource
import signal
from typing import NamedTuple

from failuremap.model.execution import Ending, Execution
from failuremap.model.options import size_text
from failuremap.sandbox import procfs
from failuremap.sandbox.scratch import TOO_MANY_BYTES
from failuremap.sandbox.server.wire import EXHAUSTED
from failuremap.sandbox.setup import Sandbox


class _UserLimit(NamedTuple):
    resource: int
    name: str


_ADDRESS_SPACE = _UserLimit(resource.RLIMIT_AS, "memory (ulimit -v)")
_DATA = _UserLimit(resource.RLIMIT_DATA, "memory (ulimit -d)")
# For each thing that a script can run out of, the user's limits that could be the reason.
_USER_LIMITS = {
    b"memory": (_ADDRESS_SPACE, _DATA),
    b"threads": (_ADDRESS_SPACE, _DATA, _UserLimit(resource.RLIMIT_NPROC, "processes (ulimit -u)")),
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


def fault(cause: str) -> Execution:
    return Execution(Ending.HARNESS_FAULT, cause=cause)


def timed_out(sandbox: Sandbox) -> Execution:
    return Execution(Ending.TIMEOUT, cause=f"still running after {sandbox.options.timeout:g} s (--timeout)")


def ended(sandbox: Sandbox, wait_status: int, stdout: bytes, stderr: bytes) -> Execution:
    exit_code = os.waitstatus_to_exitcode(wait_status)
    before, marked, rest = stderr.partition(EXHAUSTED[0])
    exhausted, _, after = rest.partition(EXHAUSTED[1])
    if sandbox.rlimits.lowered:
        caught = b"memory" if b"MemoryError" in stdout else b""
        for limit in _USER_LIMITS.get(exhausted or _SUSPECTED_OF_SIGNAL.get(-exit_code, caught), ()):
            if limit.resource in sandbox.rlimits.lowered:
                return fault(f"the run hit your own hard limit on {limit.name}, which is lower than fmap's")
    if exhausted == b"disk":
        return fault("the disk that holds the scratch folder is full; set TMPDIR to another")
    if exit_code == -signal.SIGKILL and procfs.oom_kills() > sandbox.oom_kills_at_start:
        return fault("the machine ran out of memory and killed the run; lower --jobs or --memory")
    if exhausted in (b"memory", b"threads"):
        return Execution(
            Ending.MEMORY, cause=f"needs more than {size_text(sandbox.options.memory)} (--memory)"
        )
    if exhausted == b"file-size" or exit_code == -signal.SIGXFSZ:
        return Execution(Ending.OUTPUT_LIMIT, cause=TOO_MANY_BYTES)
    if exit_code == -signal.SIGXCPU:
        return timed_out(sandbox)
    if exit_code < 0:
        return Execution(Ending.SIGNALLED, None, stdout, stderr, f"killed by {_signal_name(-exit_code)}")
    return Execution(Ending.EXITED, exit_code, stdout, before + after if marked else stderr)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in tuple(signal.Signals) else f"signal {number}"
