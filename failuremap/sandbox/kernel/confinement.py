"""What confinement this machine gives, and how to get what it lacks.

Combining the options with what the interpreter and kernel offer, into the settings that servers get.

Telling whether two sandboxes are equivalent, for the cache and for a cluster's workers.
"""

from __future__ import annotations

import errno
import hashlib
import json
import marshal
import os
import re
import resource
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from failuremap.errors import InputError, SandboxError
from failuremap.sandbox import procfs
from failuremap.sandbox.interpreter import THRIFTY_ALLOCATORS, Interpreter, code_digest, survey
from failuremap.sandbox.kernel import filesystem_policy, rlimits, seccomp, syscall_policy
from failuremap.sandbox.kernel.syscall_numbers import ARCHITECTURES
from failuremap.sandbox.options import (
    MAX_SCRATCH_BYTES,
    MAX_SCRATCH_ENTRIES,
    MAX_STREAM_BYTES,
    MAX_THREADS,
    MOST_TIMEOUTS,
    Environment,
    RunOptions,
)
from failuremap.sandbox.server import wire
from failuremap.version import __version__

if TYPE_CHECKING:
    from failuremap.sandbox.server.wire import ServerSettings


_ABI_CAP = "FMAP_LANDLOCK_ABI"
_NO_LANDLOCK = {
    errno.ENOSYS: "this kernel has no Landlock: use Linux 5.13 or later, built with it, and not gVisor",
    errno.EOPNOTSUPP: "Landlock is switched off: add landlock to the kernel's lsm= boot parameter",
}
_BLOCKED = "Landlock's system calls are blocked: use Docker 23 or later, or allow them in its seccomp profile"


@dataclass(frozen=True, slots=True)
class Support:
    landlock_abi: int
    seccomp: bool
    missing: tuple[str, ...]

    @property
    def isolation(self) -> tuple[str, ...]:
        present = {"landlock": self.landlock_abi > 0, "seccomp": self.seccomp, "rlimits": True}
        return tuple(name for name, is_present in present.items() if is_present)


def support(interpreter: Interpreter) -> Support:
    if (system := os.uname().sysname) != "Linux":
        return Support(
            0, False, (f"confinement needs Linux, and this is {system}: use a Linux machine or VM",)
        )
    if interpreter.machine not in ARCHITECTURES:
        return Support(0, False, (f"confinement needs x86-64 or AArch64, not {interpreter.machine}",))
    abi, missing = _capped(interpreter.landlock_abi), []
    if not interpreter.landlock_abi:
        missing.append(_NO_LANDLOCK.get(interpreter.landlock_errno, _BLOCKED))
    elif not abi:
        missing.append(f"Landlock is switched off by {_ABI_CAP}=0: unset it")
    if not interpreter.seccomp:
        missing.append("seccomp filters are unavailable: use a kernel built with them, with no emulator")
    return Support(abi, interpreter.seccomp, tuple(missing))


def _capped(abi: int) -> int:
    cap = os.environ.get(_ABI_CAP) or str(abi)
    if not cap.isdecimal():
        raise InputError(f"{_ABI_CAP} must be a whole number, not {cap!r}")
    return min(abi, int(cap))


@dataclass(frozen=True, slots=True)
class Sandbox:
    options: RunOptions
    interpreter: Interpreter
    support: Support
    rlimits: rlimits.Rlimits
    grants: list[tuple[str, int]]
    program: seccomp.BpfProgram
    oom_kills_at_start: int

    @property
    def environment(self) -> Environment:
        return Environment(
            fmap=__version__,
            python=self.interpreter.version,
            runner=str(self.options.runner),
            isolation=self.support.isolation,
            landlock_abi=self.support.landlock_abi,
            confined=not self.support.missing,
        )

    def settings(self, scratch: str, *, long_lived: bool, long_running: bool) -> bytes:
        limits = rlimits.plan(self.options, MOST_TIMEOUTS) if long_running else self.rlimits
        abi = self.support.landlock_abi
        handled = filesystem_policy.handled(abi)
        rules = [*self.grants, (scratch, int(filesystem_policy.SCRATCH))]
        settings: ServerSettings = {
            "rlimits": [
                limit for limit in limits.values if not (long_lived and limit[0] == resource.RLIMIT_CPU)
            ],
            "landlock_handled": handled if abi else None,
            "landlock_rules": [(path, rights & handled[0]) for path, rights in rules],
            "seccomp_program": self.program.code,
            "seccomp_pid_words": self.program.pid_words,
        }
        return marshal.dumps(dict(settings), wire.MARSHAL_VERSION)


def script_environment(scratch: str, hash_seed: int) -> dict[str, str]:
    """The whole environment of a script. Nothing of the user's is in it."""
    variables = {
        "HOME": scratch,
        "TMPDIR": scratch,
        "USER": "fmap",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": str(hash_seed),
        **THRIFTY_ALLOCATORS,
        "LD_BIND_NOW": "1",  # else each child would look up the same symbols again
    }
    # Some interpreters need this variable to start, and it is dropped once they have. Relative and empty
    # entries are left out, or an interpreter that is not yet confined would load libraries from its current
    # folder.
    if folders := list(filter(os.path.isabs, re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", "")))):
        variables["LD_LIBRARY_PATH"] = ":".join(folders)
    return variables


def prepare(options: RunOptions) -> Sandbox:
    """The sandbox for these options.

    Raises `SandboxError` if scripts cannot be confined here, unless the options allow unconfined runs.
    """
    interpreter = survey(options.python)
    available = support(interpreter)
    if available.missing and not options.allow_unconfined:
        raise SandboxError(
            f"scripts cannot be confined here, so none was run: {'; '.join(available.missing)}. "
            "For records that you trust, --allow-unconfined runs them anyway"
        )
    program = seccomp.BpfProgram(b"", [])
    if available.seccomp:
        program = seccomp.assemble(syscall_policy.verdicts(available.landlock_abi), interpreter.machine)
    grants = [(path, int(rights)) for path, rights in filesystem_policy.grants(interpreter)]
    return Sandbox(
        options, interpreter, available, rlimits.plan(options), grants, program, procfs.oom_kills()
    )


def terms(sandbox: Sandbox) -> dict[str, str]:
    """The facts that a report states about its runs, which every worker must therefore share."""
    environment = sandbox.environment
    return {
        "fmap": f"{environment.fmap} (sandbox {code_digest()})",
        "Python": environment.python,
        "confinement": f"{', '.join(environment.isolation)} (Landlock ABI {environment.landlock_abi})",
    }


def fingerprint(sandbox: Sandbox) -> str:
    """A digest of all that a run depends on, besides its job. It has no path, so a cache can be moved."""
    interpreter, options = sandbox.interpreter, sandbox.options
    shared_objects = [path for path in interpreter.libraries if ".so" in os.path.basename(path)]
    facts = {
        "terms": terms(sandbox),
        "build": [interpreter.build, interpreter.machine],
        "binaries": _digest_of(map(Path, [interpreter.executable, *shared_objects])),
        "limits": [float(options.timeout), options.memory],
        "fixed limits": [MAX_STREAM_BYTES, MAX_SCRATCH_BYTES, MAX_SCRATCH_ENTRIES, MAX_THREADS],
        "lowered limits": [limit for limit in sandbox.rlimits.values if limit[0] in sandbox.rlimits.lowered],
    }
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _digest_of(files: Iterable[Path]) -> str:
    digests = []
    for path in files:
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
