"""Further tests of one record, which are kept from whoever repairs it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

EXTRA_FORMAT = 1


class ExtraTest(NamedTuple):
    """One test. `call` and `expected` are expressions, but if `raises`, `expected` names an exception."""

    call: str
    expected: str
    raises: bool


@dataclass(frozen=True, slots=True)
class ExtraTests:
    """One record's tests. `content` is a digest of the record, and `observe` is code that the calls use."""

    task_id: str
    content: str
    observe: str
    tests: tuple[ExtraTest, ...]
    place: str = ""  # the file and line that they were read from
