"""The verdicts on records, and the report that holds them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import StrEnum

from failuremap.errors import CANNOT_JUDGE, FAILED
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import UNJUDGED, Code, Finding, Severity
from failuremap.record.record import Origin
from failuremap.sandbox.options import Environment

REPORT_VERSION = 1


class Status(StrEnum):
    VERIFIED = "verified"
    FAILED = "failed"
    ERROR = "error"


class Revision(StrEnum):
    """What became of a record between two versions of a corpus."""

    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class Row:
    """The verdict on one record; or, from the gate, on a change that loosens the settings.

    `python` is the version that ran it, where each record has its own. `known_failure` is the reason that the
    settings give for its failing so. Only the gate sets `change`, and `diff`, whose lines are ready to print.
    """

    id: str | None
    origin: Origin
    status: Status
    case_digest: CaseDigest
    findings: tuple[Finding, ...]
    cached: bool = False
    python: str | None = None
    known_failure: str | None = None
    change: Revision | None = None
    diff: tuple[str, ...] = field(default=(), repr=False)

    @property
    def is_of_the_settings(self) -> bool:
        return bool(self.findings) and self.findings[0].code is Code.LOOSENED

    @property
    def chief_finding(self) -> Finding:
        """The finding that best explains the status. It blames the machine only if that is `error`."""
        is_error = self.status is Status.ERROR
        return min(
            self.findings,
            key=lambda item: ((item.code in UNJUDGED) != is_error, item.severity is Severity.WARNING),
        )

    @property
    def fails_the_run(self) -> bool:
        """Whether this row fails the command: a failure that is not a known one, or a stale known failure."""
        if self.status is Status.FAILED:
            return self.known_failure is None
        return any(finding.code is Code.KNOWN_FAILURE for finding in self.findings)


@dataclass(frozen=True, slots=True)
class Summary:
    """Counts of verdicts.

    `known_failures` are among the `failed`. `stale_known_failures` are listed in the settings as failing, but
    are among the `verified`. `settings` is the status of a change that loosens them, which is no record.
    """

    records: int = 0
    verified: int = 0
    failed: int = 0
    errors: int = 0
    known_failures: int = 0
    stale_known_failures: int = 0
    settings: Status | None = None

    def including(self, row: Row) -> Summary:
        if row.is_of_the_settings:
            return replace(self, settings=row.status)
        return Summary(
            self.records + 1,
            self.verified + (row.status is Status.VERIFIED),
            self.failed + (row.status is Status.FAILED),
            self.errors + (row.status is Status.ERROR),
            self.known_failures + (row.known_failure is not None),
            self.stale_known_failures + (row.status is Status.VERIFIED and row.fails_the_run),
            self.settings,
        )

    @property
    def unexcused(self) -> int:
        """How many rows fail the command."""
        records = self.failed - self.known_failures + self.stale_known_failures
        return records + (self.settings is Status.FAILED)

    @property
    def exit_code(self) -> int:
        """What `fmap verify` exits with: 3 for any error, else 1 for any unknown failure, else 0."""
        return CANNOT_JUDGE if self.errors else FAILED if self.unexcused else 0


@dataclass(frozen=True, slots=True)
class Report:
    environment: Environment
    records: tuple[Row, ...]
    summary: Summary
