"""Making Pyodide like the plain Python that a script expects. Every job starts from a snapshot of this."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module

from failuremap.site.browser.in_pyodide.run_notes import SCRATCH

_ACT_WHEN_IMPORTED = frozenset(["antigravity", "idlelib", "this", "turtledemo"])
SetTimer = Callable[[int, float, float], None]  # a signal, when it is first due, and how often after that


def prepare(wanted: Iterable[str]) -> None:
    """Also import these modules of the library, since compiling one takes longer than most runs."""
    asyncio.events._set_running_loop(None)  # Pyodide's own
    vars(asyncio)["run"] = asyncio.runners.run
    policy = vars(asyncio.events)["_BaseDefaultEventLoopPolicy"]()
    policy._loop_factory = _LoopOfTimers
    vars(asyncio.events)["_event_loop_policy"] = policy
    vars(time)["sleep"] = _sleep
    os.environ.pop("PYTHONINSPECT", None)
    os.environ.update(HOME=SCRATCH, TMPDIR=SCRATCH, USER="fmap", LANG="C.UTF-8", TZ="UTC")
    sys.dont_write_bytecode = True
    for name in wanted:
        first = name.partition(".")[0]
        if first in sys.stdlib_module_names - _ACT_WHEN_IMPORTED and "__" not in name:
            with suppress(Exception):  # a script that needs it will meet the error itself
                import_module(name)
    gc.freeze()  # or each run would search all of this for garbage


def awaken(set_timer: SetTimer) -> None:
    """Do what a snapshot cannot hold: it has no files, and the same random numbers each time."""
    os.makedirs(SCRATCH)
    os.chdir(SCRATCH)
    sys.path[0], sys.argv[:] = SCRATCH, ["script.py"]
    if random := sys.modules.get("random"):
        random.seed()
    signals = {signal.ITIMER_REAL: signal.SIGALRM, signal.ITIMER_VIRTUAL: signal.SIGVTALRM}

    # Pyodide's timers wait for JavaScript's event loop, so they never interrupt a script.
    def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, float]:
        set_timer(int(signals.get(which, signal.SIGPROF)), seconds, interval)
        return 0.0, 0.0

    vars(signal).update(
        setitimer=setitimer, alarm=lambda seconds: int(setitimer(signal.ITIMER_REAL, seconds)[0])
    )


def _sleep(seconds: float, /) -> None:
    """A sleep that a timer can interrupt."""
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


class _LoopOfTimers(asyncio.BaseEventLoop):
    """An event loop for a Python that has no sockets and no threads."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._process_events = self._write_to_self = lambda *_: None

    def select(self, timeout: float | None) -> list[object]:
        time.sleep(1 if timeout is None else timeout)
        return []
