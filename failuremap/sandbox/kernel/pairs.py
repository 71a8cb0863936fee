"""Two runs that are joined by a socket, or one that is joined to a replay."""

from __future__ import annotations

import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from failuremap.sandbox.backend import Deliver
from failuremap.sandbox.jobs import Execution, Job, Pair, Replay
from failuremap.sandbox.kernel.watched_run import Loop, Run
from failuremap.sandbox.server import wire

_READ_SIZE = 1 << 16


class Launch(Protocol):
    def __call__(self, job: Job, ended: Deliver, *, link: int) -> Run | None: ...


class Session:
    """The socket pair between a lead and its partner. Raises `OSError` if it cannot be made."""

    def __init__(self, ended: Deliver) -> None:
        self._ended = ended
        self._leads_end, self._partners_end = socket.socketpair()
        self._leads_end.setblocking(True)  # whatever the program's default timeout is
        self._partners_end.setblocking(True)

    def close(self) -> None:
        self._leads_end.close()
        self._partners_end.close()


class PairSession(Session):
    def __init__(self, pair: Pair, ended: Deliver) -> None:
        super().__init__(ended)
        self._sides = ((pair.lead, self._leads_end), (pair.partner, self._partners_end))
        self._executions: dict[socket.socket, Execution] = {}

    def start(self, launch: Launch) -> None:
        lead, partner = (launch(job, self._ending(end), link=end.fileno()) for job, end in self._sides)
        if lead and partner:
            lead.partner, partner.partner = partner, lead

    def _ending(self, end: socket.socket) -> Callable[[Execution], None]:
        def ended(execution: Execution) -> None:
            _hang_up(end)
            self._executions[end] = execution
            if len(self._executions) == 2:
                self.close()
                lead, partner = self._executions[self._leads_end], self._executions[self._partners_end]
                self._ended(replace(lead, partner=partner))

        return ended


class ReplaySession(Session):
    """A partner run against stored messages, with `fmap` in the place of the lead.

    Each round is sent only after the one before has been answered as expected.
    """

    def __init__(self, replay: Replay, ended: Deliver, loop: Loop) -> None:
        super().__init__(ended)
        self._partner = replay.partner
        self._loop = loop
        self._rounds = deque(replay.rounds)
        self._unsent = self._awaited = memoryview(b"")
        self._agrees: bool | None = None
        self._leads_end.setblocking(False)

    def start(self, launch: Launch) -> None:
        self._converse()
        launch(self._partner, self._partner_ended, link=self._partners_end.fileno())

    def _converse(self) -> None:
        end = self._leads_end
        try:
            while self._agrees is None:
                self._take_a_turn(end)
        except BlockingIOError:
            self._loop.watch(end.fileno(), self._converse, to_write=bool(self._unsent))
            return
        except OSError:
            self._agrees = False
        self._loop.forget(end.fileno())
        _hang_up(end)

    def _take_a_turn(self, end: socket.socket) -> None:
        if not self._awaited and not self._unsent:
            if not self._rounds:
                self._agrees = True
                return
            sent, awaited = (b"".join(map(wire.frame, messages)) for messages in self._rounds.popleft())
            self._unsent, self._awaited = memoryview(sent), memoryview(awaited)
        if self._unsent:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[end.send(self._unsent) :]
                if not self._unsent and not self._rounds:
                    end.shutdown(socket.SHUT_WR)  # the partner can then end without waiting for us
        received = end.recv(_READ_SIZE)
        if not received or self._awaited[: len(received)] != received:
            self._agrees = False
        self._awaited = self._awaited[len(received) :]

    def _partner_ended(self, execution: Execution) -> None:
        _hang_up(self._partners_end)
        self._converse()  # its last answers may not have been read yet
        self.close()
        self._ended(Execution.of_a_replay(execution, agrees=bool(self._agrees)))


def _hang_up(end: socket.socket) -> None:
    """Shut the socket down. Closing it is not enough: a fork of the calling program may hold a copy."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
