"""The audit's lab, in an instance. That has no timers and cannot duplicate a descriptor."""

from __future__ import annotations

import io
import os
import sys
from os import write
from time import monotonic

from ..sandbox.server.wasm import worker_link, worker_notes
from .mutation.step_meter import Meter
from .requests import LabRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

_ALARM_IS_FRESH = 0.25  # seconds; setting it for each run would take longer than most runs do
_SPARE_SECONDS = 3  # for the lab's own work between two runs


class _MeterWithoutTimers(Meter):
    """Nothing can interrupt a run here, so the worker ends the whole instance if one takes too long."""

    _armed_at = 0.0

    def run(self, action: Callable[[], Any], steps: int, seconds: float) -> tuple[bool, Any]:
        if monotonic() - self._armed_at > _ALARM_IS_FRESH:
            self._armed_for = 0
        return super().run(action, min(steps, sys.maxsize), seconds)

    def _start_timers(self) -> None:
        pass

    def _put_off_death(self) -> None:
        self._armed_for, self._armed_at = self._seconds, monotonic()
        worker_link.note(worker_notes.ALARM, b"%d" % (2 * self._seconds + _SPARE_SECONDS))


class LabInstance(LabRun):
    meter = _MeterWithoutTimers

    def _stdout_for_the_report(self) -> BinaryIO:
        vars(sys)["__stdout__"] = io.TextIOWrapper(io.BytesIO())
        vars(os)["write"] = lambda descriptor, data: len(data) if descriptor == 1 else write(descriptor, data)
        return open(1, "wb", closefd=False)
