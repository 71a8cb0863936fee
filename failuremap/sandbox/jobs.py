"""A script to run, and what happened when it ran."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Literal

from failuremap.sandbox.options import Runner


@dataclass(frozen=True, slots=True)
class GuestProgram:
    """A program of ours that takes charge of a run, and what it needs. A server is kept for one only.

    `entry` names a subclass of `server.child.Child` in `failuremap.guest`, as "module:Class".
    """

    entry: str
    is_long_running: bool = False  # its jobs may have up to `MOST_TIMEOUTS`
    has_large_output: bool = False  # `MAX_LARGE_STREAM_BYTES` for each stream
    may_claim_memory: bool = False  # it is believed when it says that it ran out of memory
    unvetted: Literal["source", "companion"] | None = None  # compiled only in the sandbox, if it is large


@dataclass(frozen=True, slots=True)
class Job:
    """One run of a script. Its time limit is `timeouts` times `--timeout`.

    With a `guest`, that program runs instead. It is given the script, a second source as its `companion`, and
    a `payload` of built-in values that `marshal` can write. The sandbox does not look into the payload.
    """

    source: bytes
    runner: Runner = Runner.FORK
    hash_seed: int = 0
    guest: GuestProgram | None = None
    timeouts: float = 1
    companion: bytes = b""
    payload: object = None


@dataclass(frozen=True, slots=True)
class Pair:
    """Two jobs, confined apart and joined by a link. The guest of each is a `LinkedChild`."""

    lead: Job
    partner: Job


Round = tuple[tuple[bytes, ...], tuple[bytes, ...]]


@dataclass(frozen=True, slots=True)
class Replay:
    """The partner of a pair, run against stored messages instead of its lead.

    Each round holds the messages to send it, and the answers that it must give. Its execution has exit code 0
    if the partner gave exactly those answers.
    """

    partner: Job
    rounds: tuple[Round, ...]


Work = Job | Pair | Replay


class Ending(StrEnum):
    EXITED = "exited"
    SIGNALLED = "signalled"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    OUTPUT_LIMIT = "output-limit"
    HARNESS_FAULT = "harness-fault"  # says nothing about the script


class Source(Enum):
    THIS_BUILD = auto()
    ANOTHER_BUILD = auto()  # a worker's, of the same version of Python
    CACHE = auto()


@dataclass(frozen=True, slots=True)
class Execution:
    """One run. Only `EXITED` has an `exit_code`; every other ending has a `cause` in words.

    `doubt` names a limit of this machine that the script may have met and survived. Such a run can confirm a
    recording, but not refute it. `partner` is the other side of a pair or a replay.
    """

    ending: Ending
    exit_code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    cause: str = ""
    doubt: str = ""
    source: Source = Source.THIS_BUILD
    partner: Execution | None = None

    @classmethod
    def of_a_replay(cls, partner: Execution, *, agrees: bool) -> Execution:
        """What the partner printed is dropped, since a replay tells only whether it agrees."""
        return cls(Ending.EXITED, 0 if agrees else 1, partner=replace(partner, stdout=b"", stderr=b""))

    @property
    def fault(self) -> str:
        """The fault of the machine that kept this run or its `partner` from being judged, or ""."""
        if self.ending is Ending.HARNESS_FAULT:
            return self.cause
        return self.partner.fault if self.partner else ""
