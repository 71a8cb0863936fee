"""The log that a script writes to stderr as it ends, about its calls to a repair in another sandbox."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from failuremap.grading.global_state import State
from failuremap.grading.grades import Failure
from failuremap.grading.repair_jobs import MARKER
from failuremap.grading.transcripts import Transcript
from failuremap.sandbox.jobs import Execution

Trace = tuple[tuple[int, str], ...]  # the repair's lines and functions, innermost last


@dataclass(frozen=True, slots=True)
class Stop:
    """Why the script stopped early. `detail` may quote an expected value, but `cause` never does."""

    failure: Failure
    cause: str
    detail: str
    trace: Trace


@dataclass(frozen=True, slots=True)
class LoggedCall:
    """One call of the repair, as text. If `gave` and `raised` are both empty, it never returned.

    `items` is what the script then drew from the result, such as an iterator's items.
    """

    call: str
    gave: str
    raised: str
    items: tuple[str, ...]
    trace: Trace


@dataclass(frozen=True, slots=True)
class Logbook:
    """What a script logged about the repair that it called.

    `calls` maps the position of each failing check to the last few calls before it. Calls after the last
    check are under the next position. `uncrossed` is the type of a value that could not be passed between the
    sandboxes, and that a check then depended on. `moved` has the globals that changed while exploring.
    """

    stop: Stop | None = None
    needed_class: str | None = None
    uncrossed: str = ""
    calls: Mapping[int, list[LoggedCall]] = field(default_factory=dict)
    transcript: Transcript = field(default_factory=Transcript)
    moved: State = field(default_factory=State)


def logbook_of(run: Execution) -> Logbook:
    """The logbook on a run's stderr. It is empty if the script was killed, or if it cannot be read."""
    try:
        page = json.loads(run.stderr.rpartition(MARKER)[2].partition(b"\n")[0])
        entries = (
            (int(number), sent.encode("latin-1"), received.encode("latin-1"))
            for number, sent, received in page["transcript"]
        )
        return Logbook(
            _stop(*page["stop"]) if page["stop"] else None,
            str(page["needed_class"]) if page["needed_class"] else None,
            str(page["uncrossed"]),
            {int(position): list(map(_call, calls)) for position, calls in page["calls"]},
            Transcript.of(entries, int(page["left_out"])),
            State(frozenset(map(str, page["moved"])), frozenset(map(str, page["written"]))),
        )
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
        return Logbook()


def _stop(kind: Any, cause: Any, detail: Any, trace: Any) -> Stop:
    return Stop(Failure(kind), str(cause), str(detail), _trace(trace))


def _call(entry: Any) -> LoggedCall:
    call, gave, raised = (str(entry.get(name, "")) for name in ("call", "gave", "raised"))
    return LoggedCall(call, gave, raised, tuple(map(str, entry["items"])), _trace(entry.get("trace", ())))


def _trace(frames: Any) -> Trace:
    return tuple((int(line), str(name)) for line, name in frames)
