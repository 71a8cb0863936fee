"""Workers, kept between runs. One that has run a repair apart runs nothing else."""

from __future__ import annotations

from collections.abc import Callable

from failuremap.model.execution import Job, Side
from failuremap.sandbox.wasm.process import Worker
from failuremap.sandbox.wasm.setup import WasmSandbox


class Workers:
    def __init__(self, sandbox: WasmSandbox, ring: Callable[[], None]) -> None:
        self._sandbox = sandbox
        self._ring = ring
        self._is_for_repairs: dict[Worker, bool] = {}
        self._idle: list[Worker] = []

    def take(self, job: Job) -> Worker:
        """An idle worker that may run this job, or else a new one.

        Raises `OSError` if none can be started.
        """
        for dead in [worker for worker in self._idle if not worker.is_alive]:
            self._idle.remove(dead)
            self._discard(dead)
        is_for_repairs = job.side is Side.REPAIR
        for worker in self._idle:  # the longest idle is the least likely to be compiling
            if self._is_for_repairs[worker] == is_for_repairs:
                self._idle.remove(worker)
                return worker
        worker = Worker(self._sandbox.installation, self._sandbox.options.memory, self._ring)
        self._is_for_repairs[worker] = is_for_repairs
        return worker

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def close(self) -> None:
        for worker in self._is_for_repairs:
            worker.stop()
        for worker in list(self._is_for_repairs):
            self._discard(worker)

    def _discard(self, worker: Worker) -> None:
        worker.close()
        del self._is_for_repairs[worker]
