"""The `spawn` runner: a fresh interpreter that confines itself, runs one script, and finalises in full."""

from __future__ import annotations

import marshal
import os
import sys

from . import confine
from .child import child_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .wire import ServerSettings


def launcher(
    entry: str, scratch: str, settings: ServerSettings, ruleset: int, channel: int, lifeline: int
) -> Callable[[], None]:
    """A function for the server's child to call, which replaces it with a fresh interpreter."""
    os.set_inheritable(lifeline, False)
    if ruleset != confine.NO_RULESET:
        os.set_inheritable(ruleset, True)
    request = ({**settings, "landlock_rules": []}, ruleset, channel, os.getpid())
    arguments = ["spawned", entry, scratch, marshal.dumps(request).hex()]
    command = [sys.executable, "-S", "-s", "-B", sys.argv[0], *arguments]
    return lambda: os.execv(sys.executable, command)


def main(entry: str, scratch: str, request: str) -> Callable[[], None]:
    settings, ruleset, channel, server = marshal.loads(bytes.fromhex(request))
    steps = confine.prepare(scratch, settings, ruleset, server)
    return child_for(entry)(scratch, steps, channel, max(ruleset, channel), forked=False).run
