"""A record before its scripts have run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from failuremap.model.finding import Finding


@dataclass(frozen=True, slots=True)
class Draft:
    """`data` is the record's JSON so far, with the `source` of each stage.

    `places` says where its parts were written, by JSON pointer. The empty pointer is always there.
    """

    data: Mapping[str, Any]
    places: Mapping[str, str]

    def place_of(self, finding: Finding) -> str:
        pointer = finding.pointer
        while pointer not in self.places:
            pointer = pointer.rpartition("/")[0]
        return self.places[pointer]
