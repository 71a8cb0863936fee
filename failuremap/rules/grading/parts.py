"""A record's stages, taken apart."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.record import Record
from failuremap.rules.grading.script import Script


@dataclass(frozen=True, slots=True)
class Parts:
    """A record's stages, each split into `solve`, helpers and checks.

    A repair faces the checks of `broken`. `wanted` holds the names that it must be given as helpers.
    """

    stages: dict[str, Script]
    wanted: frozenset[str]

    @property
    def broken(self) -> Script:
        return self.stages["broken"]

    @classmethod
    def of(cls, record: Record) -> Parts:
        """Split each stage's script. Raises `SyntaxError` if one does not parse.

        A name is wanted if some stage's `solve` uses it, or if the contract names it.
        """
        stages = {stage.name: Script(stage.source) for stage in record.stages}
        used = {name for script in stages.values() for name in script.names_used}
        return cls(stages, frozenset(used | stages["broken"].named_in(record.get("contract"))))
