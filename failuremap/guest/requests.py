"""Each request that `fmap` can make of `answering.py`, followed by its answer.

A record's own code runs in the process that answers, so an answer is checked against its type when it
arrives, and a program that it names is graded afresh.
"""

from __future__ import annotations

from .hidden_test_types import ExtraTest, Leniency, Suite
from .messages import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ObstacleError(Exception):
    """The record, or its oracle, keeps a request from being answered. The message says why."""


class RecordCode(Message):
    """The record that a request is about. A case that is still being made has only a `target`."""

    target: str  # the name of the function that the checks call
    script: str = ""
    variants: tuple[tuple[int | None, int], ...] = ()  # each with its least number of checks
    helpers: str = ""
    given: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    callbacks: tuple[str, ...] = ()  # those of the withheld names that a call may use
    failing: tuple[str, ...] = ()  # `broken` and `attempt`, as repairs
    oracle: str = ""
    seed: str = ""
    taken: tuple[str, ...] = ()  # the names that the script takes from a repair, unless it calls one function


class Envelope(Message):
    """A request, with the name of its type and what every request needs."""

    kind: str
    request: Any
    record: RecordCode
    timeout: float
    fatal: tuple[int, ...]  # the numbers of the runs that have killed the process before
    announces: bool  # whether each run prints its number as it starts


class Report(Message):
    """What is printed: an answer, or else why there is none."""

    answer: Any = None
    obstacle: str | None = None  # a fault of the record or its oracle, in a sentence
    crash: str | None = None  # an exception that nothing expected


# For an audit.


class Search(Message):
    """Look near these failing programs for some that pass the checks."""

    stages: tuple[str, ...]


class Found(Message):
    programs: tuple[str, ...]
    tried: int
    constants: tuple[str | int | float, ...]  # from the stages, and from the checks' calls


class Mutants(Message):
    """The mutants of a program: those one edit away, and then the `rivals` that a search also found."""

    program: str
    by_repair_edits: bool = False  # or else by mistakes
    constants: tuple[str | int | float, ...] = ()
    rivals: tuple[str, ...] = ()


class Baseline(Message):
    """What one run of the reference shows."""

    budgets: tuple[tuple[int, float], ...]  # steps and seconds for a mutant, in each variant
    negative: tuple[str, ...]  # the places at which it meets a negative number
    never_run: tuple[int, ...]  # line numbers
    put_off: tuple[int | None, ...]  # variants that cost too much to run on every survivor


class Kill(Message):
    """Run the checks, and any `extra` tests, on a range of the mutants.

    The first request has no `share` and no `baseline`. It takes as many mutants as fit one run's budget.
    """

    mutants: Mutants
    extra: Suite | None
    share: tuple[int, int] | None = None
    baseline: Baseline | None = None


class Killed(Message):
    total: int  # mutants in all shares
    end: int  # of this share
    tried: int
    survivors: tuple[str, ...]
    baseline: Baseline


class Prove(Message):
    """For each survivor, find a call on which it differs from the reference.

    One that differs is then run on the variants that were `put_off`. One that does not is no hole either way.
    """

    reference: str
    survivors: tuple[str, ...]
    put_off: tuple[int | None, ...]


class Difference(Message):
    call: str
    expected: str
    got: str


class Hole(Message):
    """`program` is the `survivor` without needless brackets, and `check` has lines that would fail it."""

    survivor: str
    program: str
    difference: Difference
    check: str | None


class Proved(Message):
    holes: tuple[Hole, ...]
    unproven: tuple[int, ...]  # positions among the survivors
    killed: tuple[int, ...]  # likewise, of those that fail a variant that was put off
    has_valid: bool


# For hidden tests.


class Choose(Message):
    """Make hidden tests. If it `needs_valid`, none are made unless each one can be held against a repair.

    Where each one can, only a partial reward reads `passed_by`. So it may be empty unless `for_credit`.
    """

    reference: str
    needs_valid: bool
    assumes_valid: bool
    for_credit: bool


class Chosen(Message):
    """`unused_inputs` counts those of the oracle's inputs that there was room for, but that gave no test."""

    is_exact: bool
    leniency: Leniency
    tests: tuple[ExtraTest, ...]
    unused_inputs: int


# For `fmap new`.


class Stages(Message):
    """The code of a new case, by stage. `for_checks` is what else its checks need, beside the `harness`."""

    programs: dict[str, str]
    for_checks: dict[str, str]
    harness: str


class Usage(Message):
    """What a test did with a call's result, as `capturing/accepted_answers.py` reads it."""

    is_unread: bool = False
    is_kept: bool = False
    in_any_order: bool = False
    within: float = 0
    margin: float = 0
    type: str = ""
    caught: tuple[str, ...] = ()


class CapturedCall(Message):
    """`arguments` and `outcome` are in the codec's form. `raised` is an exception's class and message."""

    arguments: str
    outcome: str
    keywords: tuple[str, ...]
    iterators: tuple[int, ...]  # the positions of the arguments that were iterators
    usage: Usage
    raised: tuple[str, str] | None = None
    is_lazy: bool = False
    is_partial: bool = False


class CapturedUses(Message):
    """What a test did with an object, as the expression `call`. It `gave` a value's text, or an iterator."""

    call: str
    usage: Usage
    gave: str = "None"
    raised: tuple[str, str] | None = None
    is_lazy: bool = False


class WriteForms(Message):
    """Write each call as a check, in its usual forms or else in its strict ones."""

    stages: Stages
    calls: tuple[CapturedCall | CapturedUses | str, ...]  # text is a line of `[arguments, expected]`
    is_strict: bool
    expressions: dict[str, str]  # for the keys by which the calls name classes and functions
    taken: tuple[str, ...]  # names that no variable may have
    not_modules: tuple[str, ...]  # names that no import may have


class Form(Message):
    """One way to write a call as a check. A strict form is used only if no other form shows the bug.

    An extra one then goes beside the call's usual check, not in its place.
    """

    lines: tuple[str, ...]
    actual: str
    expected: str
    note: str = ""
    is_extra: bool = False
    is_strict: bool = False
    imports: tuple[str, ...] = ()


class Written(Message):
    forms: tuple[tuple[Form, ...] | str, ...]  # for each call; text says why it has none


class TryChecks(Message):
    """Run each check on each stage."""

    stages: Stages
    checks: tuple[str, ...]
    usual_steps: int


class StageOutcome(Message):
    """How a stage fared. `actual` is cut short. The digests are of the whole values, where known."""

    passed: bool
    hangs: bool
    is_stuck: bool
    actual: str
    actual_digest: int
    expected_digest: int | None


class Trial(Message):
    """One try of a check: the `steps` that `fixed` takes, and a `limit` well above.

    The other stages have `outcomes` only if `fixed` passes.
    """

    steps: int
    limit: int
    outcomes: dict[str, StageOutcome]


class Tried(Message):
    trials: tuple[Trial, ...]


class FindAttempts(Message):
    """Find mutants of `broken` that fail. Each check that it fails or passes comes with its steps."""

    stages: Stages
    failing: tuple[tuple[str, int], ...]
    passing: tuple[tuple[str, int], ...]


class Attempt(Message):
    """A program, and the old and the new text of the edit that made it."""

    program: str
    old: str
    new: str


class Attempts(Message):
    best_first: tuple[Attempt, ...]
