"""What a command tells the user: short messages, escaped, and its progress.

rich is slow to import, so this imports it only once something is to be drawn.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TextIO

from failuremap.writing.escaping import inert, no_commands

if TYPE_CHECKING:
    from failuremap.record.record import Rejected
    from failuremap.sandbox.options import Environment
    from failuremap.writing.terminal import Terminal


def say(message: str) -> None:
    print(no_commands(inert(message)))


def warn(message: str) -> None:
    print(no_commands(f"fmap: {inert(message)}"), file=sys.stderr)


def warn_if_unconfined(environment: Environment) -> None:
    if not environment.confined:
        warn(f"scripts run UNCONFINED, held only by {' and '.join(environment.isolation)}")


def warn_of(rejected: Rejected) -> None:
    for finding in rejected.findings:
        place = f" at {finding.pointer}" if finding.pointer else ""
        warn(f"{rejected.origin.file}:{finding.place}: {finding.code}{place}: {finding.message}")


def terminal_on(stream: TextIO) -> Terminal:
    from failuremap.writing.terminal import Terminal

    return Terminal(stream)


def progress_of(subject: str) -> AbstractContextManager[Callable[[str, int, int], None]]:
    """Show the phase that a command is in, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return nullcontext(lambda phase, done, asked: None)
    from failuremap.writing.progress_bars import phases

    return phases(subject, terminal_on(sys.stderr))


def progress_through(activity: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    """Give a function that counts one item on a bar, which is shown if standard error is a terminal."""
    if not sys.stderr.isatty():
        return nullcontext(lambda: None)
    from failuremap.writing.progress_bars import counter

    return counter(activity, total, terminal_on(sys.stderr))
