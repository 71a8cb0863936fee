"""A hidden test and its rules, as both `fmap` and the code that runs it know them.

A place is the path to a part of an outcome: `GIVES` or `LEAVES`, and then an index, a key or an attribute for
each step down. In a pattern of places, None stands for any step.
"""

from __future__ import annotations

from .messages import Message

GIVES, LEAVES = "gives", "leaves"
VALUE, TRUTH, NOTHING = "value", "truth", "nothing"  # what the checks compare of a result
PROGRESS = b"\0finished %b\0"  # on stderr, with the number of tests that have passed

# The marks that an answer can get.
SAME = "same"
AKIN = "akin"  # not the expected value, but one of its sort
OTHER = "other"
EXCUSED = "excused"  # it ran out of memory or depth on a large call


class ExtraTest(Message):
    """One test. `call` and `expected` are expressions, but if `raises`, `expected` names exceptions.

    `leaves` is empty, or an expression for a dict of the arguments as they must be afterwards. `passed_by`
    names the fallbacks of a table that would pass: a failing stage, or returning an argument. The checks make
    a `public` call too. A `large` one is held against no repair that meets a limit on it.
    """

    call: str
    expected: str
    raises: bool
    leaves: str = ""
    passed_by: tuple[str, ...] = ()
    public: bool = False
    large: bool = False


class Leniency(Message):
    """How an answer may differ from the expected one, because the record's checks let it."""

    any_order: tuple[tuple[str | int | None, ...], ...] = ()  # patterns of places
    any_sequence: tuple[tuple[str | int | None, ...], ...] = ()
    relative: float = 0.0
    absolute: float = 0.0
    compares: str = VALUE
    has_weak_checks: bool = False  # whether some check passes a corrupt answer


class Suite(Message):
    """Tests to run on the function named `target`. `observe` is code that their calls use."""

    target: str
    observe: str
    leniency: Leniency
    tests: tuple[ExtraTest, ...]
