"""A job on its way through the pool."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.execution import Job
from failuremap.runner.pool import Deliver


@dataclass(slots=True, eq=False)
class Ticket:
    job: Job
    deliver: Deliver
    payload: bytes = b""  # bytecode, or what a side of a pair is told
    link: int | None = None  # to the other side
    timeouts: int = 1
    started: bool = False
    second_try: bool = False
