"""What `fmap doctor` finds."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.model.report import Environment


@dataclass(frozen=True, slots=True)
class SandboxProbe:
    """One real run under one runner, and whether it went as it should."""

    runner: str
    claim: str
    holds: bool
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Checkup:
    """`missing` is what the kernel lacks. `engine` names the wasm engine, or says why there is none."""

    environment: Environment
    executable: str
    kernel: str
    engine: str
    jobs: int
    missing: tuple[str, ...]
    probes: tuple[SandboxProbe, ...]

    @property
    def healthy(self) -> bool:
        return self.environment.confined and all(probe.holds for probe in self.probes)
