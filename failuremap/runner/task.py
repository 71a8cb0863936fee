"""A job on its way through the pool."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.execution import Job
from failuremap.runner.pool import Deliver


@dataclass(slots=True, eq=False)
class Task:
    job: Job
    deliver: Deliver
    bytecode: bytes = b""
    started: bool = False
    second_try: bool = False
