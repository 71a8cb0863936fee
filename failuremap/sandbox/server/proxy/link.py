"""Passing descriptors, and messages over them."""

from __future__ import annotations

import _socket
import os
import sys

from .. import wire

_LARGEST_MESSAGE = 64 << 20
_DESCRIPTOR_SIZE = 4


def send_descriptors(over: int, *descriptors: int) -> None:
    numbers = b"".join(number.to_bytes(_DESCRIPTOR_SIZE, sys.byteorder) for number in descriptors)
    socket = _socket.socket(fileno=over)
    try:
        socket.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    finally:
        socket.detach()


def receive_descriptors(over: int) -> list[int]:
    """None at all if the other end has closed."""
    socket = _socket.socket(fileno=over)
    try:
        rights = socket.recvmsg(1, _socket.CMSG_SPACE(2 * _DESCRIPTOR_SIZE))[1]
    finally:
        socket.detach()
    return list(memoryview(rights[0][2]).cast("i")) if rights else []


def send(pipe: int, message: bytes) -> None:
    unsent = memoryview(wire.frame(message))
    while unsent:
        unsent = unsent[os.write(pipe, unsent) :]


def receive(pipe: int) -> bytearray:
    size = wire.payload_size(_read_exactly(pipe, wire.HEADER_SIZE))
    if size > _LARGEST_MESSAGE:
        raise ValueError(f"a message may be at most {_LARGEST_MESSAGE >> 20} MiB")
    return _read_exactly(pipe, size)


def _read_exactly(pipe: int, size: int) -> bytearray:
    received = bytearray()
    while len(received) < size:
        chunk = os.read(pipe, min(size - len(received), 1 << 16))
        if not chunk:
            raise EOFError
        received += chunk
    return received
