"""The child of a run that is one side of a pair. Only its servers pay for importing `_socket`."""

from __future__ import annotations

import _socket

from .child import Child

_DESCRIPTOR_SIZE = 4


class LinkedChild(Child):
    """Once it has entered, `_kept` is the descriptor of its link to the other side."""

    def _receive(self) -> bytes:
        channel = _socket.socket(fileno=self._channel)
        try:
            rights = channel.recvmsg(1, _socket.CMSG_SPACE(_DESCRIPTOR_SIZE))[1]
        finally:
            channel.detach()
        if not rights:
            raise SystemExit("fmap has gone")
        self._kept = memoryview(rights[0][2]).cast("i")[0]
        return super()._receive()
