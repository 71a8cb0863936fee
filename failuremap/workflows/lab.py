"""Sending orders to the lab, where many programs share one confined process."""

from __future__ import annotations

import json
import re
from typing import Any

from failuremap.model.errors import SandboxError
from failuremap.model.execution import Ending, Job, Side
from failuremap.model.options import MOST_TIMEOUTS, Runner, RunOptions
from failuremap.workflows.grading.runs import ran
from failuremap.workflows.steps import Steps

_MOST_DEATHS = 30


def in_the_lab(
    work: str, orders: dict[str, Any], options: RunOptions, seed: int = 0
) -> Steps[dict[str, Any]]:
    """Run the lab, and return its findings or an `obstacle`. `work` names the job in messages.

    A program that cannot be interrupted kills the run. The next run prints the number of each program as it
    starts, which shows the culprit, and later runs skip that one.
    """
    fatal: list[int] = []
    for attempt in range(_MOST_DEATHS):
        told = orders | {
            "work": work,
            "timeout": options.timeout,
            "fatal": tuple(fatal),
            "announces": attempt > 0,
        }
        run = yield from ran(Job(b"", Runner(options.runner), seed, Side.LAB, MOST_TIMEOUTS, b"", told))
        if run.ending is not Ending.SIGNALLED:
            break
        fatal += map(
            int, re.findall(rb"^([0-9]{1,9})$", run.stderr[-100:], re.MULTILINE)[-1:] if attempt else ()
        )
    if run.ending is Ending.TIMEOUT:
        raise SandboxError(f"a part of {work} took over {MOST_TIMEOUTS} times --timeout; raise that")
    try:
        return dict(json.loads(run.stdout))
    except (ValueError, TypeError, RecursionError):
        return {"obstacle": f"{work} could not go on: {run.cause or 'its run gave no result'}"}
