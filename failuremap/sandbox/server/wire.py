"""What a server and `fmap` say to each other. Both sides import this.

The channel carries frames: the settings, once, and then for each run its bytecode, which may be empty. A
guest program gets a parcel instead. The child answers with its pid once it is confined, and closes the
channel before the script starts. The server writes "PID WAIT_STATUS" on a second socket, which no script ever
holds.
"""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class ServerSettings(TypedDict):
        rlimits: list[tuple[int, int, int]]
        landlock_handled: tuple[int, int, int] | None  # file rights, network rights, scopes
        landlock_rules: list[tuple[str, int]]
        seccomp_program: bytes
        seccomp_pid_words: list[int]


SCRIPT_NAME = "script.py"
MARSHAL_VERSION = 4  # every Python that we run reads this one
HEADER_SIZE = 4
# When a script ends for lack of a resource, that resource's name goes to stderr between these marks. A script
# can forge them, but that only changes the reason why its record is not verified.
EXHAUSTED = (b"\0fmap-exhausted:", b"\0")


def frame(content: bytes) -> bytes:
    return len(content).to_bytes(HEADER_SIZE, "little") + content


def parcel(payload: Any, companion: bytes, bytecode: bytes = b"", companions_bytecode: bytes = b"") -> bytes:
    """What a guest program is sent for one run. `child.Parcel` opens it."""
    return marshal.dumps((payload, companion, bytecode, companions_bytecode), MARSHAL_VERSION)


def payload_size(header: bytes | bytearray) -> int:
    return int.from_bytes(header, "little")


def receive(channel: int) -> bytes:
    """Read exactly one frame. What follows it may belong to another run."""
    return _read_exactly(channel, payload_size(_read_exactly(channel, HEADER_SIZE)))


def _read_exactly(channel: int, size: int) -> bytes:
    chunks = []
    while size:
        chunks.append(chunk := os.read(channel, size))
        if not chunk:
            raise SystemExit("fmap has gone")
        size -= len(chunk)
    return b"".join(chunks)
