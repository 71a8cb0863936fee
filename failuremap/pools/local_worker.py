"""A local worker's program. It is sent how to make its pool, says that it is ready, and takes batches."""

from __future__ import annotations

import logging
import os
import pickle
import queue
import select
import signal
import socket
import threading
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from failuremap.pools.worker_shift import Shift
from failuremap.sandbox.server import wire

if TYPE_CHECKING:
    from failuremap.pools.pool import Pool

BATCH_SECONDS = 0.2
_PATIENCE = 3 * BATCH_SECONDS  # it holds two batches, so a longer wait means that something is slow


class _Warnings(logging.Handler):
    """Keeps warnings for `fmap`, whose program may have handlers of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.kept.append(record.getMessage())


def main(descriptor: int) -> None:
    link = socket.socket(fileno=descriptor)
    link.setblocking(True)  # whatever the program's default timeout is
    signal.signal(signal.SIGTERM, _leave)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    with suppress(SystemExit, ConnectionError), closing(pickle.loads(wire.receive(link.fileno()))()) as pool:
        try:
            _serve(link, pool)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that the pool is closed whole
    os._exit(0)


def _leave(*_: object) -> None:
    raise SystemExit


def _serve(link: socket.socket, pool: Pool) -> None:
    log, warnings = logging.getLogger("failuremap"), _Warnings()
    log.handlers, log.propagate = [warnings], False
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(link, inbox, pool), daemon=True).start()
    shift = Shift(pool)
    link.sendall(wire.frame(b""))
    while True:
        while not (shift.held and inbox.empty()):
            shift.take(inbox.get())
        shift.work()
        if shift.concluded >= shift.held or shift.seconds_at_work >= BATCH_SECONDS:
            shift.hand_back(_PATIENCE)
            if (report := shift.report()).concluded or report.handed_back:
                link.sendall(wire.frame(pickle.dumps((report, warnings.kept))))
                warnings.kept.clear()


def _listen(link: socket.socket, inbox: queue.SimpleQueue[bytes], pool: Pool) -> None:
    """Read batches at once, so that `fmap` never waits to send one. End the worker when `fmap` has gone."""
    poll = select.poll()
    poll.register(link, select.POLLIN)
    try:
        while True:
            if poll.poll(BATCH_SECONDS * 1000):
                inbox.put(wire.receive(link.fileno()))
            pool.wake()  # a report may be due although no run has ended
    except (SystemExit, ConnectionError):
        pass
    finally:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
