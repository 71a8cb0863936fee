"""Naming the calls that `capture` and `new` leave out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from failuremap.cli.errors import warn

if TYPE_CHECKING:
    from failuremap.model.calls import LeftOut


def warn_of_left_out(calls: Iterable[LeftOut]) -> None:
    for call, times in Counter(calls).items():
        which = "a call" if times == 1 else f"{times:,} calls"
        warn(f"left out {which} of {call.label:.200}: {call.reason}")
