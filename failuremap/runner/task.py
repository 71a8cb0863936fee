"""A job on its way through the pool."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from failuremap.model.execution import Execution, Job


@dataclass(slots=True, eq=False)
class Task:
    job: Job
    deliver: Callable[[Execution], None]
    bytecode: bytes = b""
    started: bool = False
    second_try: bool = False
