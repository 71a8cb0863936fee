"""Which parts of a record its findings disprove, so that a page can mark each where it stands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.values import pointer


class Numbered(NamedTuple):
    """A finding with its number on the page, which its anchor is made from."""

    number: int
    finding: Finding


class Doubts:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.by_code: dict[Code, list[Numbered]] = defaultdict(list)
        self._within: dict[str, list[Numbered]] = defaultdict(list)
        self._stages: set[str | None] = set()
        for item in map(Numbered._make, enumerate(findings, 1)):
            finding = item.finding
            self.by_code[finding.code].append(item)
            if finding.severity is Severity.ERROR:
                for place in accumulate(f"/{step}" for step in finding.pointer.split("/")[1:]):
                    self._within[place].append(item)
                # These two fault a stage whose recording may be true.
                if finding.code is not Code.OUTCOME and finding.pointer != "/checks":
                    self._stages.add(finding.stage)

    def at(self, *steps: str | int) -> list[Numbered]:
        """The errors at this place in the record, or within it."""
        return self._within.get(pointer(*steps), []) if self._within else []

    def confirms(self, stage: str) -> bool:
        """Whether the stage ran as recorded. If not, even the values that no finding names are unproved."""
        return stage not in self._stages
