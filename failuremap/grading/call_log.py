"""The logbook that a script writes to stderr as it ends, about its calls to a repair in another sandbox."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from failuremap.grading.global_state import SharedNames
from failuremap.grading.grades import Failure
from failuremap.grading.transcripts import Transcript
from failuremap.guest.grading_messages import MARKER, LogbookPage, LoggedCall, Stop
from failuremap.guest.messages import MalformedMessageError, checked
from failuremap.sandbox.jobs import Execution


@dataclass(frozen=True, slots=True)
class Logbook:
    stop: Stop | None = None
    failure: Failure | None = None
    """The kind of the `stop`."""
    needed_class: str | None = None
    """A class that the script passed to the repair, and that the repair was not given."""
    uncrossed: str = ""
    """In words, that a check depended on a value which could not be passed between the sandboxes."""
    calls: Mapping[int, list[LoggedCall]] = field(default_factory=dict)
    """By the position of a failing check, the last few calls before it. One more follows the last check."""
    transcript: Transcript = field(default_factory=Transcript)
    moved: SharedNames = field(default_factory=SharedNames)
    """The globals that changed, if the run was exploring."""


def logbook_of(run: Execution) -> Logbook:
    """The logbook on a run's stderr. It is empty if the script was killed, or has spoilt it."""
    try:
        page = checked(LogbookPage, json.loads(run.stderr.rpartition(MARKER)[2].partition(b"\n")[0]))
        failure = Failure(page.stop.failure) if page.stop else None
        exchanges = [(n, sent.encode("latin-1"), got.encode("latin-1")) for n, sent, got in page.transcript]
    except (MalformedMessageError, ValueError, RecursionError):
        return Logbook()
    return Logbook(
        page.stop,
        failure,
        page.needed_class,
        page.uncrossed,
        dict(page.calls),
        Transcript.of(exchanges, page.calls_left_out),
        SharedNames(frozenset(page.changed), frozenset(page.written_by_the_repair)),
    )
