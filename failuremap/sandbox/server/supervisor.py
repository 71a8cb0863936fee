"""The server: fork a child, wait for it, report its status, and repeat until `fmap` is gone.

Each child is forked before its script is known, so nothing of any record passes through this process.
"""

from __future__ import annotations

import _signal
import fcntl
import gc
import marshal
import os
import resource
import sys

from . import confine, scratch_removal, spawned, wire
from .child import child_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .wire import ServerSettings

_AWAITED = (_signal.SIGCHLD, _signal.SIGIO, _signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP)


def main(role: str, entry: str, scratch: str, channel: str, status: str) -> Callable[[], None]:
    """Run the server's loop.

    It returns only in a forked child, with the function that the child is to call.
    """
    # A Python handler around waitpid can miss a signal and hang; sigwait cannot.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _AWAITED)
    server, lifeline = os.getpid(), int(status)
    try:
        _watch(lifeline)
        settings: ServerSettings = marshal.loads(wire.receive(int(channel)))
        _forget_the_caller(settings)
        duty = _duty(role, entry, scratch, settings, int(channel), lifeline)
        leaves_orphans = not settings["seccomp_program"]
        gc.collect()
        gc.freeze()  # a child's collections then leave the server's pages alone
        while child := os.fork():
            os.write(lifeline, b"%d %d\n" % (child, _wait(child, lifeline, leaves_orphans)))
        return duty
    finally:
        if os.getpid() == server:
            scratch_removal.remove(scratch)


def _duty(
    role: str, entry: str, scratch: str, settings: ServerSettings, channel: int, lifeline: int
) -> Callable[[], None]:
    ruleset = confine.build_ruleset(settings)
    if role == "spawn":
        return spawned.launcher(entry, scratch, settings, ruleset, channel, lifeline)
    steps = confine.prepare(scratch, settings, ruleset, os.getpid())
    if role == "compile":
        from .compiler import Compiler

        return Compiler(steps, channel, lifeline).serve
    (kind := child_for(entry)).warm_up()
    return kind(scratch, steps, channel, max(ruleset, channel, lifeline), forked=True).run


def _forget_the_caller(settings: ServerSettings) -> None:
    """Reset the umask, signals and stack limit, so that the user's shell cannot change what a script does."""
    os.umask(0o022)
    for number in _signal.valid_signals() - {_signal.SIGPIPE, _signal.SIGXFSZ}:
        if _signal.getsignal(number) == _signal.SIG_IGN:
            _signal.signal(number, _signal.SIG_DFL)
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    if sys.platform != "linux":  # on other systems, sigwait never sees a signal that is ignored by default
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.signal(_signal.SIGIO, lambda *_: None)
    for limit, soft, hard in settings["rlimits"]:
        if limit == resource.RLIMIT_STACK:  # a fresh interpreter sizes its threads' stacks as it starts
            resource.setrlimit(limit, (soft, hard))


def _watch(lifeline: int) -> None:
    """Ask for SIGIO when `fmap`'s end closes. PDEATHSIG would follow one thread of it, not the process."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    if _has_closed(lifeline):
        raise SystemExit


def _has_closed(lifeline: int) -> bool:
    try:
        return not os.read(lifeline, 1)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def _wait(child: int, lifeline: int, leaves_orphans: bool) -> int:
    try:
        while True:
            number = _signal.sigwait(_AWAITED)
            if number == _signal.SIGCHLD:
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    return status
            elif number != _signal.SIGIO or _has_closed(lifeline):
                os.kill(child, _signal.SIGKILL)
                os.waitpid(child, 0)
                raise SystemExit
    finally:
        if leaves_orphans:
            _kill_group(child)


def _kill_group(leader: int) -> None:
    try:
        os.killpg(leader, _signal.SIGKILL)
    except OSError:
        return  # it left nothing behind
