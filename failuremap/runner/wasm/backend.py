"""Running queued work on WebAssembly workers."""

from __future__ import annotations

import queue
from contextlib import ExitStack, suppress

from failuremap.model.execution import Execution
from failuremap.runner.ticket import Ticket
from failuremap.runner.wasm.session import WasmSession
from failuremap.runner.wasm.workers import Workers
from failuremap.sandbox.causes import fault
from failuremap.sandbox.clock import LOOK_INTERVAL
from failuremap.sandbox.wasm.setup import WasmSandbox


class WasmBackend:
    def __init__(self, sandbox: WasmSandbox, jobs: int) -> None:
        self.slots = jobs
        self._options = sandbox.options
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._workers = Workers(sandbox, self.wake)
        self._sessions: dict[Ticket, WasmSession] = {}
        self._ended: list[tuple[Ticket, Execution]] = []

    def expect(self, ticket: Ticket) -> None:
        """Nothing can be done ahead: each instance compiles its own script."""

    def start(self, ticket: Ticket) -> None:
        try:
            self._sessions[ticket] = WasmSession(
                ticket.work, self._options, self._workers, patient=ticket.second_try
            )
        except (OSError, RuntimeError) as error:  # the latter is a thread that the machine refuses
            self._ended.append((ticket, fault(f"the engine could not start: {error}")))

    def collect(self, *, wait: bool) -> list[tuple[Ticket, Execution]]:
        with suppress(queue.Empty):
            self._bell.get(block=wait and not self._ended, timeout=LOOK_INTERVAL)
            while True:
                self._bell.get_nowait()
        for ticket, session in list(self._sessions.items()):
            if execution := session.look():
                del self._sessions[ticket]
                self._ended.append((ticket, execution))
        ended, self._ended = self._ended, []
        return ended

    def wake(self) -> None:
        self._bell.put(None)

    def close(self) -> None:
        with ExitStack() as stack:
            for session in self._sessions.values():
                stack.callback(session.close)
            stack.callback(self._workers.close)
