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
        warn(f"left out {f'{times:,} calls of ' * (times > 1)}{call.label:.200}: {call.reason}")
