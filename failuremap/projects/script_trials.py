"""Many repairs of one project, tried one after another in one confined run."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TypeVar

from failuremap.errors import SandboxError
from failuremap.guest.messages import MalformedMessageError, Message, checked
from failuremap.pools.steps import Steps
from failuremap.projects.mends import Mend
from failuremap.projects.project_script import ProjectScript, Try, harness_text
from failuremap.sandbox.jobs import Execution, Job
from failuremap.sandbox.options import Runner

DOES_NOT_FINISH = "does not finish"
_M = TypeVar("_M", bound=tuple[object, ...])


class Stop(IntEnum):
    """When the rest of a repair's tries are given up."""

    NEVER = 0
    AT_A_HANG = 1
    AT_A_FAULT = 2


class Outcome(Message):
    """`fault` is empty if the try passed. `report` is what it saw, if that was asked for."""

    fault: str
    report: str


class _Trial(Message):
    outcomes: tuple[Outcome, ...]


def tried(
    script: ProjectScript,
    repairs: Sequence[Sequence[Mend]],
    tries: Sequence[Try],
    runner: Runner,
    *,
    stop: Stop = Stop.NEVER,
    reports: bool = False,
    seconds: float = 1,
    seed: int = 0,
) -> Steps[list[tuple[Outcome, ...]]]:
    """Each repair's outcomes. A repair that ends the run has none, and a new run takes those after it."""
    found: list[tuple[Outcome, ...]] = []
    while len(found) < len(repairs):
        request = {
            "mends": [list(map(tuple, mends)) for mends in repairs[len(found) :]],
            "tries": f"[{', '.join(item.literal() for item in tries)}]",
            "stops": int(stop),
            "reports": reports,
            "seconds": seconds,
        }
        (run,) = yield [Job(script.followed_by(harness_text("trials"), request), runner, seed)]
        finished = [trial.outcomes for trial in messages_in(run, _Trial)][: len(repairs) - len(found)]
        found += finished or [()]  # a later one is tried again, since those before it used up the time
    return found


def messages_in(run: Execution, kind: type[_M]) -> Iterator[_M]:
    """The lines of a run's output that are such messages. The project's own code may print anything else."""
    if run.fault:
        raise SandboxError(run.fault)
    for line in run.stdout.splitlines():
        try:
            yield checked(kind, json.loads(line))
        except (ValueError, RecursionError, MalformedMessageError):
            continue
