"""The steps by which a process confines itself. A step that fails raises, and the script never starts."""

from __future__ import annotations

import os
import sys
from resource import setrlimit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .wire import ServerSettings

if sys.platform == "linux":
    from . import syscalls

NO_RULESET = -1


def build_ruleset(settings: ServerSettings) -> int:
    handled = settings["landlock_handled"]
    return syscalls.landlock_ruleset(handled, settings["landlock_rules"]) if handled else NO_RULESET


def prepare(scratch: str, settings: ServerSettings, ruleset: int, server: int) -> list[Callable[[], object]]:
    """Give up this process's privileges, and return the steps that are left for each run, in order."""

    def check_on_server() -> None:
        if os.getppid() != server:
            raise SystemExit("the server has gone")

    def limit_resources() -> None:
        for resource, soft, hard in settings["rlimits"]:
            setrlimit(resource, (soft, hard))

    steps: list[Callable[[], object]] = []
    if sys.platform == "linux":
        syscalls.drop_privileges()
        # Without its privileges, root may be locked out of these folders. Fail now, so no script is blamed.
        os.listdir(os.path.dirname(os.__file__))
        os.stat(scratch)
        steps += [syscalls.dying_with_parent(), check_on_server]
    steps.append(limit_resources)
    if ruleset != NO_RULESET:
        steps.append(syscalls.entering_landlock(ruleset))
    if settings["seccomp_program"]:
        steps.append(syscalls.SeccompFilter(settings["seccomp_program"], settings["seccomp_pid_words"]))
    else:
        # Without seccomp a script can start processes, which the server kills as a group.
        steps.append(os.setpgrp)
    return steps
