"""Further tests of one record, which are kept from whoever repairs it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

EXTRA_FORMAT = 2
Pattern = tuple[str | int | None, ...]  # a path to parts of an outcome, with None for any step


class ExtraTest(NamedTuple):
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


class Leniency(NamedTuple):
    """How an answer may differ from the expected one, because the record's checks let it."""

    any_order: tuple[Pattern, ...] = ()
    any_sequence: tuple[Pattern, ...] = ()
    relative: float = 0.0
    absolute: float = 0.0
    compares: str = "value"  # of a result; or else its "truth", or "nothing"
    has_weak_checks: bool = False  # whether some check passes a corrupt answer


@dataclass(frozen=True, slots=True)
class ExtraTests:
    """One record's tests. `content` is a digest of the record, and `observe` is code that the calls use.

    Unless they are `exact`, some calls may lie outside the contract, so a repair need not pass them all.
    """

    task_id: str
    content: str
    observe: str
    tests: tuple[ExtraTest, ...]
    leniency: Leniency = field(default_factory=Leniency)
    exact: bool = True
    place: str = ""  # the file and line that they were read from, if any
