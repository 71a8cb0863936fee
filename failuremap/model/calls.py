"""Calls of a function with their right answers, as `fmap capture` records them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Definitions:
    """The source of the classes and functions that captured calls use, as one module.

    `expressions` maps the key that the calls use for each to a Python expression. `origins` maps each name in
    `source` to where it came from: the last part of its module's name (empty for the function's own module),
    and its name there.
    """

    source: str = ""
    expressions: Mapping[str, str] = field(default_factory=dict)
    origins: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Calls:
    """Each of the `entries` has a `label`. Their values are decoded only in the sandbox."""

    entries: Sequence[Mapping[str, Any]]
    definitions: Definitions = field(default_factory=Definitions)


@dataclass(frozen=True, slots=True)
class LeftOut:
    label: str
    reason: str
