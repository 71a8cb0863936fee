"""A record before its scripts have run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from failuremap.model.finding import Finding


@dataclass(frozen=True, slots=True)
class Draft:
    """A record that is being made. `data` is its JSON so far, with the `source` of each stage.

    `places` maps a JSON pointer to where the author wrote that part, and always has the empty pointer. For a
    stage that was assembled from several files, `lines` gives the place of each line of its script.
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
