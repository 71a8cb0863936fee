"""A script to run, and what happened when it ran."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from failuremap.model.options import Runner

PROXY_NAME = "__fmap_solve__"  # as in the sandbox's server, which imports nothing of ours


class Side(StrEnum):
    """No server ever runs for two sides."""

    ALONE = ""
    SCRIPT = "script"
    REPAIR = "repair"


@dataclass(frozen=True, slots=True)
class Job:
    source: bytes
    runner: Runner = Runner.FORK
    hash_seed: int = 0
    side: Side = Side.ALONE
    timeouts: float = 1


@dataclass(frozen=True, slots=True)
class Pair:
    """A script whose `solve` is `PROXY_NAME`, and the repair behind it: if `fresh`, one for each call."""

    script: bytes
    helpers: bytes
    repair: bytes
    fresh: bool
    runner: Runner = Runner.FORK


Work = Job | Pair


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
    recording, but not refute it.
    """

    ending: Ending
    exit_code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    cause: str = ""
    doubt: str = ""
    source: Source = Source.THIS_BUILD
    repair: Execution | None = None
    notes: tuple[str, ...] = ()

    @property
    def fault(self) -> str:
        """How the machine kept either side from being judged, if it did."""
        if self.ending is Ending.HARNESS_FAULT:
            return self.cause
        return self.repair.fault if self.repair else ""
