"""What `fmap` and a worker say to each other.

`fmap` writes frames to the worker's stdin: the settings, once, and then a request for each run. The worker's
stdout and stderr are its instance's too, so that no engine holds a script's output. The worker marks its own
news there with a secret from the settings, which no instance can see. It says everything on both streams.
"""

from __future__ import annotations

import json
import marshal
from typing import NamedTuple

from failuremap.sandbox.jobs import Round
from failuremap.sandbox.server import wire

LONGEST_NEWS = 4096


class WorkerSettings(NamedTuple):
    secret: bytes
    folder: str
    folder_is_temporary: bool
    code_digest: str
    memory: int


class Request(NamedTuple):
    """A side of a pair has a `mailbox` and a `partners_mailbox`. A replay has a `mailbox` and `rounds`."""

    entry: str  # of the guest program, if there is one
    source: bytes
    parcel: bytes
    mailbox: str | None
    partners_mailbox: str | None
    rounds: tuple[Round, ...]


class EngineFacts(NamedTuple):
    """A worker's answer to a survey."""

    python: str
    build: str  # what tells one build from another, such as the hash seed


class Started(NamedTuple):
    """The output that follows is a new run's."""


class Pulse(NamedTuple):
    cpu_seconds: float = 0
    wants_to_run: bool = False


class Ended(NamedTuple):
    ending: str
    cause: str = ""
    exit_code: int | None = None
    agrees: bool = False  # whether a replay was answered as expected
    can_go_on: bool = False  # whether the worker can take another request


News = Started | Pulse | Ended
_NEWS: dict[str, type[News]] = {"Started": Started, "Pulse": Pulse, "Ended": Ended}


def framed(message: WorkerSettings | Request) -> bytes:
    return wire.frame(marshal.dumps(tuple(message), wire.MARSHAL_VERSION))


def line_of(news: News) -> bytes:
    return json.dumps([type(news).__name__, *news]).encode() + b"\n"


def news_in(line: bytes) -> News:
    kind, *fields = json.loads(line)
    return _NEWS[kind](*fields)
