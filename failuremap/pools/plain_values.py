"""Work and executions as built-in values, which can travel to a worker and be hashed."""

from __future__ import annotations

from typing import Any

from failuremap.sandbox.jobs import Ending, Execution, Job, Pair, Replay, Side, Source, Work
from failuremap.sandbox.options import Runner

Plain = tuple[Any, ...]


def plain_work(work: Work) -> Plain:
    if isinstance(work, Pair):
        return "pair", plain_work(work.script), plain_work(work.repair)
    if isinstance(work, Replay):
        return "replay", plain_work(work.repair), work.rounds
    side = (str(work.side), work.timeouts, work.companion, work.orders)
    return "job", work.source, str(work.runner), work.hash_seed, *side


def work_from(plain: Plain) -> Work:
    match plain:
        case "pair", script, repair:
            return Pair(_job_from(script), _job_from(repair))
        case "replay", repair, rounds:
            return Replay(_job_from(repair), rounds)
    return _job_from(plain)


def _job_from(plain: Plain) -> Job:
    _, source, runner, seed, side, timeouts, companion, orders = plain
    return Job(source, Runner(runner), seed, Side(side), timeouts, companion, orders)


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
