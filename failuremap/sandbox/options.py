"""How scripts are to be run, and what a sandbox says of itself."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.errors import InputError
from failuremap.sizes import MIB, size_text

MAX_STREAM_BYTES = 4 * MIB
MAX_SCRATCH_BYTES = 64 * MIB
MAX_SCRATCH_ENTRIES = 10_000
MAX_THREADS = 1_000
MAX_LARGE_STREAM_BYTES = 64 * MIB  # for a guest program that asks for it
MOST_TIMEOUTS = 16  # the longest time limit of a job, in multiples of --timeout
RECORDED = "recorded"  # as `python`: the version that each record names
AUTO = "auto"  # as `runner`: fork, or wasm where the kernel cannot confine

LEAST_MEMORY = 32 * MIB  # what an interpreter maps before a script's first line
_MOST_MEMORY = 1 << 50
_LONGEST_TIMEOUT = 7 * 24 * 3600


class Runner(StrEnum):
    FORK = "fork"
    SPAWN = "spawn"
    WASM = "wasm"


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """The options of every command that runs scripts. None means all usable cores, or `fmap`'s Python."""

    jobs: int | None = None
    python: str | None = None
    timeout: float = 10.0
    memory: int = 1024 * MIB
    runner: str = AUTO
    allow_unconfined: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs >= 1):
            raise InputError(f"jobs must be at least 1, not {self.jobs!r}")
        if not isinstance(self.timeout, int | float):
            raise InputError(f"timeout must be a number of seconds, not {self.timeout!r}")
        if not isinstance(self.memory, int):
            raise InputError(f"memory must be a whole number of bytes, not {self.memory!r}")
        if not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(f"timeout must be above 0 and at most a week, not {self.timeout:g} seconds")
        if not LEAST_MEMORY <= self.memory <= _MOST_MEMORY:
            raise InputError(f"memory must be between 32 MiB and 1 PiB, not {size_text(self.memory)}")
        if self.runner not in (AUTO, *Runner):
            raise InputError(f"runner must be {', '.join(Runner)} or auto, not {self.runner!r}")


@dataclass(frozen=True, slots=True)
class Environment:
    """What ran the scripts, and what confined them."""

    fmap: str
    python: str
    runner: str
    isolation: tuple[str, ...]
    landlock_abi: int
    confined: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Capabilities:
    """What a kind of sandbox can do. Other code asks this, and never which kind it is."""

    name: str  # for messages
    python: str  # for messages, before a version
    runners: tuple[Runner, ...]
    reference_runner: Runner  # it makes recordings, and decides where another runner finds a mismatch
    can_refute: bool  # what goes wrong in a run would go wrong under plain Python too
    can_set_hash_seed: bool
    can_choose_python: bool
    uses_the_kernel: bool  # so its `Environment` says what the kernel has
    refusals: tuple[str, ...]  # the exceptions that a forbidden act raises
