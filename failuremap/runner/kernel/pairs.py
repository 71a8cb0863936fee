"""Running a script and a repair side by side, each in a sandbox of its own."""

from __future__ import annotations

import marshal
import socket
import sys
import warnings
from dataclasses import replace
from functools import lru_cache

from failuremap.model.execution import Ending, Execution, Job, Pair, Side
from failuremap.runner.kernel.loop import Loop
from failuremap.runner.pool import Deliver
from failuremap.sandbox.endings import fault
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.compiler import bytecode_of
from failuremap.sandbox.setup import Sandbox

# A script mostly waits for the repair, whose own clock can tell a busy machine from a slow repair. So the
# script's is set to outlast that: on a first try, and on a patient second one.
_SCRIPT_TIMEOUTS = {False: 2, True: 12}
_FILE = "<fmap-pair>"
warnings.filterwarnings("ignore", module=_FILE)


@lru_cache(maxsize=64)
def _bytecode(source: bytes) -> bytes:
    """One script faces many repairs, and one repair many fresh starts."""
    return bytecode_of(source, _FILE)


class PairSession:
    def __init__(self, sandbox: Sandbox, loop: Loop, pair: Pair, ended: Deliver, second_try: bool) -> None:
        self._loop, self._pair, self._ended, self._second_try = loop, pair, ended, second_try
        self._compile = _bytecode if sandbox.interpreter.build == sys.version else lambda _: b""
        self._script: Execution | None = None
        self._repair: Execution | None = None
        self._repair_is_running = True
        self._scripts_end, self._repairs_end = socket.socketpair()

    def start(self) -> None:
        pair = self._pair
        with self._scripts_end as end:
            end.setblocking(True)
            self._repairs_end.setblocking(True)
            job = Job(pair.script, pair.runner, side=Side.SCRIPT, timeouts=_SCRIPT_TIMEOUTS[self._second_try])
            payload = (wire.FRESH if pair.fresh else wire.KEPT) + self._compile(pair.script)
            self._loop.start(job, payload, self._script_ended, patient=False, link=end.fileno())
        self._start_repair()

    def close(self) -> None:
        self._repairs_end.close()

    def _start_repair(self) -> None:
        pair = self._pair
        programs = (pair.helpers, self._compile(pair.helpers), self._compile(pair.repair))
        self._loop.start(
            Job(pair.repair, pair.runner, side=Side.REPAIR),
            marshal.dumps(programs, wire.MARSHAL_VERSION),
            self._repair_ended,
            patient=self._second_try,
            link=self._repairs_end.fileno(),
        )

    def _repair_ended(self, execution: Execution) -> None:
        """By now its process is dead and its scratch folder is empty, so the next one starts from nothing."""
        if execution.exit_code == 0 and self._pair.fresh and self._script is None:
            self._start_repair()
            return
        self._repair_is_running = False
        if execution.exit_code not in (0, wire.NEVER_CALLED):
            self._repair = execution
        self.close()
        self._finish_if_over()

    def _script_ended(self, execution: Execution) -> None:
        self._script = execution
        self._finish_if_over()

    def _finish_if_over(self) -> None:
        if self._script is None or self._repair_is_running:
            return
        if self._script.ending is Ending.TIMEOUT and self._repair is None and not self._second_try:
            self._ended(fault("the script ran out of time before the repair did"))
            return
        stderr, *notes = self._script.stderr.split(wire.NOTE)
        remarks = tuple(note.partition(b"\n")[0].decode(errors="replace") for note in notes)
        self._ended(replace(self._script, stderr=stderr, repair=self._repair, notes=remarks))
