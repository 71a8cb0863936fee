"""The socket between a script and a repair, and the messages on it."""

from __future__ import annotations

import _socket
import os

from .. import wire

_LARGEST_MESSAGE = 64 << 20
_DESCRIPTOR_SIZE = 4
_READ_SIZE = 1 << 16


def descriptor_from(channel: int) -> int:
    socket = _socket.socket(fileno=channel)
    try:
        rights = socket.recvmsg(1, _socket.CMSG_SPACE(_DESCRIPTOR_SIZE))[1]
    finally:
        socket.detach()
    if not rights:
        raise SystemExit("fmap has gone")
    return memoryview(rights[0][2]).cast("i")[0]


class Link:
    """What is sent is held back until there is nothing left to read, so a batch of calls costs one write."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()
        self._unread = bytearray()

    def exchange(self, message: bytes) -> bytes:
        self._unsent += wire.frame(message)
        return self.receive()

    def receive(self) -> bytes:
        """Raises `EOFError` or `OSError` once the other side has gone."""
        size = wire.payload_size(self._take(wire.HEADER_SIZE))
        if size > _LARGEST_MESSAGE:
            raise ValueError(f"a message may be at most {_LARGEST_MESSAGE >> 20} MiB")
        return self._take(size)

    def _take(self, size: int) -> bytes:
        while len(self._unread) < size:
            while self._unsent:
                del self._unsent[: os.write(self._descriptor, self._unsent)]
            chunk = os.read(self._descriptor, _READ_SIZE)
            if not chunk:
                raise EOFError
            self._unread += chunk
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken
