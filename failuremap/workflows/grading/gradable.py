"""Which records of a corpus can grade repairs."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing

from failuremap.model.record import Record, Rejected
from failuremap.workflows.grading.calibration import Uncalibrated
from failuremap.workflows.grading.engine import Engine
from failuremap.workflows.steps import Steps, streamed

Assessed = tuple[Record | Rejected, Uncalibrated | None]


def assessed(entries: Iterable[Record | Rejected], engine: Engine) -> Generator[Assessed, None, None]:
    """Each entry in order, with the reason why it cannot be used for grading, or None if it can."""

    def assessing(entry: Record | Rejected) -> Steps[Assessed]:
        calibration = yield from engine.calibrating(entry)
        return entry, calibration if isinstance(calibration, Uncalibrated) else None

    with closing(engine.new_pool()) as pool:
        yield from streamed(pool, map(assessing, entries))
