"""What confinement this machine gives, and how to get what it lacks."""

from __future__ import annotations

import errno
import os
from dataclasses import dataclass

from failuremap.model.errors import InputError
from failuremap.sandbox.interpreter import Interpreter
from failuremap.sandbox.syscall_numbers import ARCHITECTURES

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
