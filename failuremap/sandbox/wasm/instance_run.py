"""A job that a worker has been given, watched from outside. No method here waits for the script."""

from __future__ import annotations

import time
from dataclasses import replace

from failuremap.sandbox import limits
from failuremap.sandbox.jobs import Ending, Execution, Job, Round
from failuremap.sandbox.limits import LOOK_INTERVAL, Clock, Reading, last_line
from failuremap.sandbox.options import RunOptions
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.wasm.worker_notes import SCRATCH_FOLDER
from failuremap.sandbox.wasm.worker_messages import Ended, Request
from failuremap.sandbox.wasm.worker_process import Worker

_START_PATIENCE = 120  # seconds, in which a worker may have to unpack the engine, or compile for later runs
# A worker's own failure, or SIGHUP, SIGINT, SIGKILL or SIGTERM. A script can bring about none of these.
_NOT_THE_SCRIPTS_DOING = (None, 0, 1, -1, -2, -9, -15)


class WasmRun:
    """`look` returns the execution once there is one. The worker is then either idle or closed."""

    def __init__(self, options: RunOptions, worker: Worker, job: Job, *, patient: bool) -> None:
        self.worker = worker
        self.partner: WasmRun | None = None  # the other side of a pair, for as long as that runs
        self.agrees = False  # whether a replay was answered as expected
        self._options = options
        self._job = job
        self._patient = patient
        self._clock: Clock | None = None
        self._looks_before_start = 0
        self._next_look = time.monotonic() + LOOK_INTERVAL

    def start(self, mailbox: str | None, partners_mailbox: str | None, rounds: tuple[Round, ...]) -> None:
        job = self._job
        # No bytecode goes with it, since the engine's Python is not this one.
        entry, parcel = (job.guest.entry, wire.parcel(job.payload, job.companion)) if job.guest else ("", b"")
        request = Request(entry, job.source, parcel, mailbox, partners_mailbox, rounds)
        self.worker.start(request, limits.most_output(job.guest))

    def look(self) -> Execution | None:
        stdout, stderr = self.worker.stdout, self.worker.stderr
        is_gone = stdout.is_closed and stderr.is_closed
        end = stderr.end and stdout.end  # read first, so that no output before it can be missed
        for name, stream in (("stdout", stdout), ("stderr", stderr)):
            if stream.has_overflowed:
                cause = limits.too_much_output(self._job.guest, name)
                return self._cut_short(Execution(Ending.OUTPUT_LIMIT, cause=cause))
        if end:
            return self._as_the_worker_says(end)
        execution = self._of_a_dead_worker() if is_gone else self._by_the_clock()
        return execution and self._cut_short(execution)

    def cpu_seconds(self, pid: int) -> float:
        return self._with_pid(pid).stdout.pulse.cpu_seconds

    def wants_to_run(self, pid: int) -> bool:
        return self._with_pid(pid).stdout.pulse.wants_to_run

    def _with_pid(self, pid: int) -> Worker:
        return self.partner.worker if self.partner and pid != self.worker.pid else self.worker

    def _as_the_worker_says(self, end: Ended) -> Execution:
        self.agrees = end.agrees
        execution = Execution(Ending(end.ending), end.exit_code, cause=end.cause)
        return self._with_its_output(execution) if end.can_go_on else self._cut_short(execution)

    def _of_a_dead_worker(self) -> Execution:
        said = last_line(self.worker.stderr.output + b"\n")[-200:]
        if not self.worker.stdout.has_started:
            return limits.fault(f"the engine could not start: {said or 'it gave no reason'}")
        if self.worker.exit_status() in _NOT_THE_SCRIPTS_DOING:
            return limits.fault("the engine's worker died during the run")
        how = ", by recursing too deep in C" if "overflowed its stack" in said else ""
        return Execution(Ending.SIGNALLED, cause=f"aborted the engine{how}")

    def _by_the_clock(self) -> Execution | None:
        """An execution if the run is out of time or never started, or else None.

        The clocks of a pair start together, since either side's worker may be slow to start.
        """
        now = time.monotonic()
        if now < self._next_look:
            return None
        overdue, self._next_look = now - self._next_look, now + LOOK_INTERVAL
        workers = [run.worker for run in (self, self.partner) if run]
        if self._clock is None:
            if all(worker.stdout.has_started for worker in workers):
                timeout = self._job.timeouts * self._options.timeout
                self._clock = Clock(timeout, now, patient=self._patient, processes=self)
            self._looks_before_start += 1  # counted, not timed, so that a suspension is no fault
            if self._looks_before_start * LOOK_INTERVAL > _START_PATIENCE:
                return limits.fault(f"the engine did not start within {_START_PATIENCE} s")
            return None
        match self._clock.read([worker.pid for worker in workers], now, overdue):
            case Reading.OUT_OF_TIME:
                return Execution(Ending.TIMEOUT, cause=limits.too_slow(self._options.timeout))
            case Reading.STARVED:
                return limits.fault(limits.TOO_BUSY)
        return None

    def _cut_short(self, execution: Execution) -> Execution:
        self.worker.close()
        return self._with_its_output(execution)

    def _with_its_output(self, execution: Execution) -> Execution:
        """Add the run's output. One that met a limit keeps it only under a guest program."""
        guest = self._job.guest
        streams = self.worker.stdout, self.worker.stderr
        stdout, stderr = (bytes(stream.output[: limits.most_output(guest)]) for stream in streams)
        exhausted, stderr = limits.what_ran_out(guest, stderr)
        if exhausted == b"memory" and execution.ending in (Ending.EXITED, Ending.SIGNALLED):
            execution = Execution(Ending.MEMORY, cause=limits.too_much_memory(self._options.memory))
        if not guest and execution.ending not in (Ending.EXITED, Ending.SIGNALLED):
            return execution
        return replace(execution, stdout=stdout, stderr=stderr.replace(f"{SCRATCH_FOLDER}/".encode(), b""))
