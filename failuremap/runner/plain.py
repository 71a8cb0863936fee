"""Work and executions as built-in values, which can travel to a worker and be hashed."""

from __future__ import annotations

from typing import Any

from failuremap.model.execution import Ending, Execution, Job, Pair, Side, Source, Work
from failuremap.model.options import Runner

Plain = tuple[Any, ...]


def plain_work(work: Work) -> Plain:
    if isinstance(work, Pair):
        return "pair", work.script, work.helpers, work.repair, work.fresh, str(work.runner)
    return "job", work.source, str(work.runner), work.hash_seed, str(work.side), work.timeouts


def work_from(plain: Plain) -> Work:
    match plain:
        case "pair", script, helpers, repair, fresh, runner:
            return Pair(script, helpers, repair, fresh, Runner(runner))
    _, source, runner, seed, side, timeouts = plain
    return Job(source, Runner(runner), seed, Side(side), timeouts)


def plain_execution(run: Execution) -> Plain:
    repair = run.repair and plain_execution(run.repair)
    return run.ending.value, run.exit_code, run.stdout, run.stderr, run.cause, run.doubt, repair


def execution_from(plain: Plain, source: Source) -> Execution:
    ending, exit_code, stdout, stderr, cause, doubt, repair = plain
    repair = repair and execution_from(repair, source)
    return Execution(Ending(ending), exit_code, stdout, stderr, cause, doubt, source, repair)


def size_of(plain: object) -> int:
    if isinstance(plain, tuple):
        return sum(map(size_of, plain))
    return len(plain) if isinstance(plain, bytes) else 0
