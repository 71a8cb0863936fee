"""Progress on standard error, where that is a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext


def progress_of(subject: str) -> AbstractContextManager[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        return nullcontext(lambda phase, done, asked: None)
    from failuremap.output.views.phases import phases
    from failuremap.output.views.terminal import Terminal

    return phases(subject, Terminal(sys.stderr))
