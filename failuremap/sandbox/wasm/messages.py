"""What `fmap` and a worker say to each other.

`fmap` writes frames to the worker's stdin: the settings, once, and then a request for each run. The worker's
stdout and stderr are its instance's too, so that no engine holds a script's output. The worker marks what it
says there with a secret from the settings, which no instance can see. It says everything on both streams, as
a line of JSON that sets some fields of `News`.
"""

from __future__ import annotations

from typing import TypedDict

from failuremap.model.execution import Round

LONGEST_MESSAGE = 4096


class WorkerSettings(TypedDict):
    secret: bytes
    folder: str
    folder_is_temporary: bool
    server_digest: str
    memory: int


class Request(TypedDict):
    """A side of a pair has a `mailbox` and a `partners_mailbox`. A replay has a `mailbox` and `rounds`."""

    side: str
    source: bytes
    payload: bytes
    mailbox: str | None
    partners_mailbox: str | None
    rounds: tuple[Round, ...] | None


class News(TypedDict, total=False):
    has_started: bool
    # From time to time:
    cpu_seconds: float
    wants_to_run: bool
    # At the end:
    ending: str
    exit_code: int | None
    cause: str
    agrees: bool
    can_go_on: bool
