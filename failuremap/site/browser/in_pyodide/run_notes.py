"""What a run of a repair is to watch, and what it notes. The judge checks the notes against these types."""

from __future__ import annotations

from failuremap.guest.messages import Message

SCRATCH = "/tmp/fmap"
SCRIPT, REPAIR = f"{SCRATCH}/script.py", "repair.py"
NOTES = 3  # the stream after stdout and stderr, with a line of JSON for each variant
WHILE_LOADING = -1  # in the place of a check's position


class Watched(Message):
    """`files` hold the reader's code, by the ends of their paths. Calls of the `targets` are noted."""

    files: tuple[str, ...]
    targets: tuple[str, ...]


class Place(Message):
    file: str
    line: int
    function: str


class Raised(Message):
    """An exception, or where a run was when its time was up. The innermost place is last."""

    places: tuple[Place, ...]
    summary: str


class CheckNotes(Message):
    """What the repair did after the check before this one."""

    position: int
    calls: tuple[str, ...]
    count_of_calls: int
    printed: str
    raised: Raised | None


class VariantNotes(Message):
    """`made` is a result with the checks so far, for a script that does not get as far as printing one."""

    exit_code: int | None  # None if its time ran out
    seconds: float
    checks: tuple[CheckNotes, ...]
    ended_by: Raised | None
    made: str
