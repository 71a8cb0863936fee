"""A record's stages, taken apart."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.record import Record
from failuremap.rules.grading.script import Script


@dataclass(frozen=True, slots=True)
class Parts:
    """Repairs face the checks of `broken`, and are given its helpers: those that it takes for `wanted`."""

    stages: dict[str, Script]
    wanted: frozenset[str]

    @property
    def broken(self) -> Script:
        return self.stages["broken"]

    @classmethod
    def of(cls, record: Record) -> Parts:
        """Raises `SyntaxError`. What only the checks use is given if the contract names it."""
        stages = {stage.name: Script(stage.source) for stage in record.stages}
        used = {name for script in stages.values() for name in script.names_used}
        return cls(stages, frozenset(used | stages["broken"].named_in(record.get("contract"))))
