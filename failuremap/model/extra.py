"""Further tests of one record, which are kept from whoever repairs it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

EXTRA_FORMAT = 1


class ExtraTest(NamedTuple):
    """`call` is an expression. `expected` is another, or the name of the exception that it `raises`."""

    call: str
    expected: str
    raises: bool


@dataclass(frozen=True, slots=True)
class ExtraTests:
    """`content` is a digest of the record. `observe` is code that the calls may need."""

    task_id: str
    content: str
    observe: str
    tests: tuple[ExtraTest, ...]
    place: str = ""  # the file and line that they were read from
