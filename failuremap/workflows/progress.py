"""Telling the user what a command of several phases is doing."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

from failuremap.runner.counting import CountingPool
from failuremap.workflows.verify import Verifier

Progress = Callable[[str, int, int], None]  # the phase, its runs that have ended, and those asked for so far


def in_phase(phase: str, verifier: Verifier, progress: Progress) -> Verifier:
    """The same verifier, whose runs are told to `progress` under this name."""
    telling = copy.copy(verifier)
    telling.new_pool = lambda: CountingPool(verifier.new_pool(), partial(progress, phase))
    return telling
