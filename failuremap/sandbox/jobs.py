"""A script to run, and what happened when it ran."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Any

from failuremap.sandbox.options import Runner


class Side(StrEnum):
    """The role of a run in grading. A server is used for only one of these roles."""

    ALONE = ""
    INSIDE = "inside"
    SCRIPT = "script"
    REPAIR = "repair"
    LAB = "lab"  # a part of an audit


@dataclass(frozen=True, slots=True)
class Job:
    """One run of a script. Its time limit is `timeouts` times `--timeout`.

    A job with a `side` also has `orders`, its parameters as built-in values, and a `companion`: the repair
    that a script runs inside it, or the helpers that run before a repair.
    """

    source: bytes
    runner: Runner = Runner.FORK
    hash_seed: int = 0
    side: Side = Side.ALONE
    timeouts: float = 1
    companion: bytes = b""
    orders: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Pair:
    """A script, and the repair that answers its calls from another sandbox."""

    script: Job
    repair: Job


Round = tuple[tuple[bytes, ...], tuple[bytes, ...]]


@dataclass(frozen=True, slots=True)
class Replay:
    """A repair run against stored messages instead of a script.

    Each round holds the messages to send it, and the answers that it must give. Its execution has exit code 0
    if the repair gave exactly those answers.
    """

    repair: Job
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
    recording, but not refute it. `repair` is the other side of a pair or a replay.
    """

    ending: Ending
    exit_code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    cause: str = ""
    doubt: str = ""
    source: Source = Source.THIS_BUILD
    repair: Execution | None = None

    @classmethod
    def of_a_replay(cls, repair: Execution, *, agrees: bool) -> Execution:
        """What the repair printed is dropped, since a replay can only confirm a pass."""
        return cls(Ending.EXITED, 0 if agrees else 1, repair=replace(repair, stdout=b"", stderr=b""))

    @property
    def fault(self) -> str:
        """The fault of the machine that kept this run or its `repair` from being judged, or ""."""
        if self.ending is Ending.HARNESS_FAULT:
            return self.cause
        return self.repair.fault if self.repair else ""
