"""Work on its way through a pool."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.execution import Work
from failuremap.runner.pool import Deliver


@dataclass(slots=True, eq=False)
class Ticket:
    work: Work
    deliver: Deliver
    bytecode: bytes = b""  # of a lone job, if it was compiled while it waited
    started: bool = False
    second_try: bool = False
