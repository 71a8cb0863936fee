"""A record before its scripts have run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from failuremap.model.finding import Finding


@dataclass(frozen=True, slots=True)
class Draft:
    """`data` is the record's JSON so far, with the `source` of each stage.

    `places` says where its parts were written, by JSON pointer. The empty pointer is always there. `lines`
    says it for each line of a stage's script, where that was put together from several files.
    """

    data: Mapping[str, Any]
    places: Mapping[str, str]
    inputs: Sequence[str]
    lines: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def place_of(self, finding: Finding) -> str:
        lines = self.lines.get(finding.stage or "", ())
        if finding.script_line and finding.script_line <= len(lines):
            return lines[finding.script_line - 1]
        pointer = finding.pointer
        while pointer not in self.places:
            pointer = pointer.rpartition("/")[0]
        return self.places[pointer]
