"""Runs a commit's tests as they were written, in the sandbox, to learn what each does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from failuremap.guest.messages import Message
from failuremap.pools.steps import Steps
from failuremap.projects.project_script import ProjectScript
from failuremap.projects.script_trials import messages_in
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import Runner
from failuremap.verifying.reproduction import last_words

MOST_NOTES = 24_000
_MOST_RUNS = 8
_OF_CHANGED_TESTS_AND_OTHERS = {"seconds": (3, 0.4), "most_cases": (400, 6)}
_SECONDS_FOR_OTHERS = 2.5


class Learnt(Message):
    """One case of one test. `error` names the class of what ended it, and `line` is where, in its function.

    `parameters` has a literal for each that is plain, and `shown` the `repr` of each. `entered` has the file
    and first line of the package's functions that it ran. `notes` has an assertion's number, the side, and
    the operand as a literal if it is plain.
    """

    test: str
    case: int
    error: str
    cause: str
    line: int
    file: str
    definition: str
    seconds: float
    waits: bool
    is_unstable: bool
    has_own_tables: bool
    parameters: dict[str, str | None]
    shown: dict[str, str]
    entered: tuple[tuple[str, int], ...]
    notes: tuple[tuple[int, int, str | None], ...]
    opened: tuple[str, ...]


class _Begun(Message):
    test: str
    case: int


class _Loaded(Message):
    errors: tuple[str, ...]


@dataclass(slots=True)
class Lessons:
    cases: dict[tuple[str, int], Learnt] = field(default_factory=dict)
    load_errors: tuple[str, ...] = ()


def learnt(
    script: ProjectScript,
    paths: Sequence[str],
    ranks: Mapping[str, int],
    sources: Sequence[str],
    runner: Runner,
    only: Sequence[tuple[str, int]] = (),
) -> Steps[Lessons]:
    """Run the tests in these files: in detail, or else `only` these cases, for their verdicts.

    A test that ends the whole run is passed over, and a new run goes on after it.
    """
    program = (files(__package__) / "learning.py.txt").read_text("utf-8")
    lessons, done = Lessons(), list[list[object]]()
    for _ in range(_MOST_RUNS):
        request = _OF_CHANGED_TESTS_AND_OTHERS | {
            "tests": list(paths),
            "ranks": dict(ranks),
            "sources": list(sources),
            "only": [list(case) for case in only],
            "done": done,
            "budget": _SECONDS_FOR_OTHERS,
            "most_notes": MOST_NOTES,
        }
        (run,) = yield [Job(script.followed_by(program, request), runner)]
        begun = [[item.test, item.case] for item in messages_in(run, _Begun)]
        lessons.cases |= {(item.test, item.case): item for item in messages_in(run, Learnt)}
        lessons.load_errors = next(messages_in(run, _Loaded), _Loaded((run.cause or last_words(run),))).errors
        # Where the time or the room for output ran out, the test that was cut off gets a run of its own.
        done += begun[:-1] if len(begun) > 1 else begun
        if run.exit_code == 0 or not begun:
            break
    return lessons
