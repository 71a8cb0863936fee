"""How the two sides of a pair talk, each in a worker of its own.

Each side has a mailbox: a folder that its instance can read and no instance can write. What one side sends,
its worker adds to the inbox of the other. In a replay, the partner's worker plays the lead itself.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from failuremap.sandbox.server import wire
from failuremap.sandbox.server.wasm.worker_notes import HUNG_UP, INBOX


def make(mailbox: str) -> None:
    os.mkdir(mailbox)
    Path(mailbox, INBOX).touch()


def hang_up(mailbox: str) -> None:
    with suppress(OSError):  # its reader then waits until its time is up
        Path(mailbox, HUNG_UP).touch()


class Sender:
    def __init__(self, mailbox: str) -> None:
        self._inbox = open(Path(mailbox, INBOX), "ab")  # noqa: SIM115

    def send(self, data: bytes) -> None:
        self._inbox.write(data)
        self._inbox.flush()

    def close(self) -> None:
        self._inbox.close()


class Replayer:
    """Plays the lead in a replay. It sends a round only once the last has been answered as expected."""

    def __init__(self, mailbox: str, rounds: Sequence[Sequence[Sequence[bytes]]]) -> None:
        self._mailbox = mailbox
        self._to_the_partner = Sender(mailbox)
        self._rounds = deque(rounds)
        self._awaited = memoryview(b"")
        self._has_differed = False
        self._go_on()

    @property
    def agrees(self) -> bool:
        return not (self._has_differed or self._awaited or self._rounds)

    def send(self, data: bytes) -> None:
        """Take what the partner has sent."""
        if self._has_differed or self._awaited[: len(data)] != data:
            self._has_differed = True
            hang_up(self._mailbox)
        else:
            self._awaited = self._awaited[len(data) :]
            self._go_on()

    def close(self) -> None:
        self._to_the_partner.close()

    def _go_on(self) -> None:
        while self._rounds and not self._awaited:
            sent, awaited = (b"".join(map(wire.frame, messages)) for messages in self._rounds.popleft())
            self._to_the_partner.send(sent)
            self._awaited = memoryview(awaited)
        if not self._rounds:
            hang_up(self._mailbox)  # the partner can then end without waiting for us
