"""The verdicts on records, and the report that holds them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.finding import Finding
from failuremap.model.record import Origin

REPORT_VERSION = 1


class Status(StrEnum):
    VERIFIED = "verified"
    FAILED = "failed"
    ERROR = "error"


class CaseDigest(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, slots=True)
class Row:
    """The verdict on one record."""

    id: str | None
    origin: Origin
    status: Status
    case_digest: CaseDigest
    findings: tuple[Finding, ...]
    cached: bool = False


@dataclass(frozen=True, slots=True)
class Environment:
    """What ran the scripts, and what held them."""

    fmap: str
    python: str
    runner: str
    isolation: tuple[str, ...]
    landlock_abi: int
    confined: bool


@dataclass(frozen=True, slots=True)
class Summary:
    records: int = 0
    verified: int = 0
    failed: int = 0
    errors: int = 0

    def including(self, row: Row) -> Summary:
        return Summary(
            self.records + 1,
            self.verified + (row.status is Status.VERIFIED),
            self.failed + (row.status is Status.FAILED),
            self.errors + (row.status is Status.ERROR),
        )

    @property
    def exit_code(self) -> int:
        """What `fmap verify` exits with: 3 for any error, else 1 for any failure, else 0."""
        return 3 if self.errors else 1 if self.failed else 0


@dataclass(frozen=True, slots=True)
class Report:
    environment: Environment
    records: tuple[Row, ...]
    summary: Summary
