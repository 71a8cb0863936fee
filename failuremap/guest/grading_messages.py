"""What `fmap` and the runs of a repair tell each other.

A request comes from `fmap`, so the guest takes it as it is. A logbook is checked when it arrives.
"""

from __future__ import annotations

from .messages import Message

# The globals that a script is given when it is to grade.
N_HOOK = "__fmap_n__"
TARGET_HOOK = "__fmap_solve__"  # calls the repair
LOAD_HOOK = "__fmap_load__"  # is called where the repair would be defined
HIDDEN_TESTS_HOOK = "__fmap_checks_of__"
HOOKS = (N_HOOK, TARGET_HOOK, LOAD_HOOK)

MARKER = b"\0fmap\0"  # between variants on stdout, and before the logbook on stderr


class InsideRequest(Message):
    target: str
    given: tuple[str, ...]
    withheld: tuple[str, ...]
    variants: tuple[int | None, ...]
    shares_globals: bool  # whether to load the repair into the script's own globals, if that is safe
    seconds_to_begin: float  # after these, no further variant begins
    taken: tuple[str, ...]  # the names that the script takes from the repair, unless it calls one function


class ScriptRequest(Message):
    target: str
    given: tuple[str, ...]
    shared: tuple[str, ...]  # the globals that each message carries
    writable: tuple[str, ...]  # the places among those that the repair may set
    n: int | None
    rehearsal: tuple[tuple[tuple[bytes, bytes], ...], ...]  # an earlier run's calls, to be made first
    taken: tuple[str, ...]
    operators: tuple[str, ...]  # the special methods that the record's own targets define


class RepairRequest(Message):
    target: str
    given: tuple[str, ...]
    shared: tuple[str, ...]
    writable: tuple[str, ...]
    explains: bool  # whether to say where each exception came from
    taken: tuple[str, ...]


class Frame(Message):
    """A place in the repair's code. A trace is a tuple of them, with the innermost last."""

    line: int
    function: str


class Stop(Message):
    """Why the script was stopped. `detail` may quote an expected value, but `cause` never does."""

    failure: str
    cause: str
    detail: str
    trace: tuple[Frame, ...]


class LoggedCall(Message):
    """One call of the repair, as text. If `gave` and `raised` are both empty, it never returned."""

    call: str
    gave: str
    raised: str
    items: tuple[str, ...]  # what the script then drew from the result, such as an iterator's items
    trace: tuple[Frame, ...]


class LogbookPage(Message):
    """What the script's side writes as it ends. `fmap` reads it into a `Logbook`, which tells the fields."""

    stop: Stop | None
    needed_class: str | None
    uncrossed: str
    calls: list[tuple[int, list[LoggedCall]]]
    transcript: list[tuple[int, str, str]]  # a call's number, and what was sent and received, in Latin-1
    calls_left_out: int
    changed: list[str]
    written_by_the_repair: list[str]
