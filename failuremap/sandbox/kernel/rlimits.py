"""The resource limits of a run, within the user's own hard limits."""

from __future__ import annotations

import math
import os
import resource
import sys
from dataclasses import dataclass

from failuremap.sandbox.options import MAX_SCRATCH_BYTES, RunOptions
from failuremap.sizes import MIB

_OPEN_FILES = 256
_STACK = 8 * MIB


@dataclass(frozen=True, slots=True)
class Rlimits:
    """The limits of a run, each as (resource, soft, hard).

    `lowered` holds each resource that the user's own hard limit keeps below what a run should get.
    """

    values: list[tuple[int, int, int]]
    lowered: frozenset[int]


def plan(options: RunOptions, timeouts: int = 1) -> Rlimits:
    # Normally the wall clock ends a run. The CPU limit ends a busy one even while fmap itself is suspended.
    cpu = math.ceil(timeouts * options.timeout * (os.cpu_count() or 1)) + 2
    wanted = {
        resource.RLIMIT_FSIZE: MAX_SCRATCH_BYTES + 1,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_CPU: cpu,
        resource.RLIMIT_CORE: 1,  # too small for a file, and the one value that stops a core handler too
    }
    if sys.platform == "linux":  # macOS ignores or refuses these
        wanted |= {
            resource.RLIMIT_AS: options.memory,
            resource.RLIMIT_DATA: options.memory,
            resource.RLIMIT_STACK: _STACK,
        }
    ceilings = wanted | {
        resource.RLIMIT_CPU: cpu + 1,  # a second in which SIGXCPU names the cause, before SIGKILL comes
        # A script may raise its stack limit, for deep recursion.
        resource.RLIMIT_STACK: resource.getrlimit(resource.RLIMIT_STACK)[1],
    }
    values = [
        (limit, _within(limit, value), _within(limit, ceilings[limit])) for limit, value in wanted.items()
    ]
    needed = wanted | {resource.RLIMIT_CPU: math.ceil(options.timeout) + 1}
    return Rlimits(
        values, frozenset(limit for limit, value in needed.items() if _within(limit, value) < value)
    )


def _within(limit: int, value: int) -> int:
    hard = resource.getrlimit(limit)[1]
    return value if hard == resource.RLIM_INFINITY else min(value, hard)
