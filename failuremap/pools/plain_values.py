"""Work, executions and a cluster's messages as built-in values, which can travel and be hashed."""

from __future__ import annotations

from dataclasses import astuple
from functools import cache
from typing import Any, TypedDict, final

from failuremap.sandbox.jobs import Ending, Execution, GuestProgram, Job, Pair, Replay, Source, Work
from failuremap.sandbox.options import Runner

Plain = tuple[Any, ...]


class SharedOptions(TypedDict):
    """The `RunOptions` that a worker takes from its client."""

    python: str | None
    timeout: float
    memory: int
    runner: str
    allow_unconfined: bool


class Batch(TypedDict):
    terms: dict[str, str]
    options: SharedOptions
    jobs: list[Plain]


@final
class Results(TypedDict):
    fingerprint: str
    executions: list[Plain | None]  # None for a job that was not started


@final
class Refusal(TypedDict):
    worker: str
    refusal: str


def plain_work(work: Work) -> Plain:
    if isinstance(work, Pair):
        return "pair", plain_work(work.lead), plain_work(work.partner)
    if isinstance(work, Replay):
        return "replay", plain_work(work.partner), work.rounds
    guest = work.guest and _plain_guest(work.guest)
    return (
        "job",
        work.source,
        str(work.runner),
        work.hash_seed,
        guest,
        work.timeouts,
        work.companion,
        work.payload,
    )


_plain_guest = cache(astuple)


def work_from(plain: Plain) -> Work:
    match plain:
        case "pair", lead, partner:
            return Pair(_job_from(lead), _job_from(partner))
        case "replay", partner, rounds:
            return Replay(_job_from(partner), rounds)
    return _job_from(plain)


def _job_from(plain: Plain) -> Job:
    _, source, runner, seed, guest, timeouts, companion, payload = plain
    return Job(source, Runner(runner), seed, guest and GuestProgram(*guest), timeouts, companion, payload)


def plain_execution(run: Execution) -> Plain:
    partner = run.partner and plain_execution(run.partner)
    return run.ending.value, run.exit_code, run.stdout, run.stderr, run.cause, run.doubt, partner


def execution_from(plain: Plain, source: Source) -> Execution:
    ending, exit_code, stdout, stderr, cause, doubt, partner = plain
    partner = partner and execution_from(partner, source)
    return Execution(Ending(ending), exit_code, stdout, stderr, cause, doubt, source, partner)


def size_of(plain: object) -> int:
    if isinstance(plain, tuple):
        return sum(map(size_of, plain))
    return len(plain) if isinstance(plain, bytes) else 0
