"""Combining the options with what the interpreter and kernel offer, into the settings that servers get."""

from __future__ import annotations

import marshal
import os
import re
import resource
from dataclasses import dataclass
from typing import TYPE_CHECKING

from failuremap.model.errors import SandboxError
from failuremap.model.options import MOST_TIMEOUTS, RunOptions
from failuremap.model.report import Environment
from failuremap.model.version import __version__
from failuremap.sandbox import filesystem_policy, procfs, rlimits, seccomp, syscall_policy
from failuremap.sandbox.interpreter import THRIFTY_ALLOCATORS, Interpreter, survey
from failuremap.sandbox.server import wire
from failuremap.sandbox.support import Support, support

if TYPE_CHECKING:
    from failuremap.sandbox.server.wire import ServerSettings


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
