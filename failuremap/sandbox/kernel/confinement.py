"""What confinement this machine gives, and the settings by which a server applies it to each run."""

from __future__ import annotations

import errno
import marshal
import os
import re
import resource
from dataclasses import dataclass
from typing import TYPE_CHECKING

from failuremap.errors import InputError, SandboxError
from failuremap.sandbox.kernel import filesystem_policy, procfs, rlimits, seccomp, syscall_policy
from failuremap.sandbox.kernel.interpreter import THRIFTY_ALLOCATORS, Interpreter, survey
from failuremap.sandbox.kernel.syscall_numbers import ARCHITECTURES
from failuremap.sandbox.options import MOST_TIMEOUTS, RunOptions
from failuremap.sandbox.server import wire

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
    """What the kernel has. `missing` says what it lacks, and how to get that."""

    landlock_abi: int
    seccomp: bool
    missing: tuple[str, ...]

    @property
    def isolation(self) -> tuple[str, ...]:
        present = {"landlock": self.landlock_abi > 0, "seccomp": self.seccomp, "rlimits": True}
        return tuple(name for name, is_present in present.items() if is_present)


def _support(interpreter: Interpreter) -> Support:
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
class Confinement:
    """The options, and each policy as it applies to this interpreter and kernel."""

    options: RunOptions
    interpreter: Interpreter
    support: Support
    rlimits: rlimits.Rlimits
    grants: list[tuple[str, int]]
    program: seccomp.BpfProgram
    oom_kills_at_start: int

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


def confinement_for(options: RunOptions) -> Confinement:
    """Raises `SandboxError` if scripts cannot be confined here, unless the options allow unconfined runs."""
    interpreter = survey(options.python)
    available = _support(interpreter)
    if available.missing and not options.allow_unconfined:
        raise SandboxError(
            f"scripts cannot be confined here, so none was run: {'; '.join(available.missing)}. "
            "For records that you trust, --allow-unconfined runs them anyway"
        )
    program = seccomp.BpfProgram(b"", [])
    if available.seccomp:
        program = seccomp.assemble(syscall_policy.verdicts(available.landlock_abi), interpreter.machine)
    grants = [(path, int(rights)) for path, rights in filesystem_policy.grants(interpreter)]
    return Confinement(
        options, interpreter, available, rlimits.plan(options), grants, program, procfs.oom_kills()
    )
