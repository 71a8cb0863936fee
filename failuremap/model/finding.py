"""What can be wrong with a record."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from failuremap.model.grid import Grid


class Code(StrEnum):
    UNREADABLE = "unreadable"
    TOO_LARGE = "too-large"
    SCHEMA = "schema"
    INCONSISTENT = "inconsistent"
    DUPLICATE_ID = "duplicate-id"
    SOURCE_DIGEST = "source-digest"
    CASE_DIGEST = "case-digest"
    OBSERVATION = "observation"
    EXIT_CODE = "exit-code"
    STDOUT = "stdout"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    OUTPUT_LIMIT = "output-limit"
    CRASH = "crash"
    OUTCOME = "outcome"
    FLAKY = "flaky"
    REMOVED = "removed"
    STDERR = "stderr"
    PYTHON_VERSION = "python-version"
    ROUNDED = "rounded"
    FIXTURES_DIFFER = "fixtures-differ"
    WEAK_CHECKS = "weak-checks"
    SANDBOX = "sandbox"
    INCONCLUSIVE = "inconclusive"
    WEAKENED = "weakened"
    NEAR_DUPLICATE = "near-duplicate"
    KNOWN_FAILURE = "known-failure"
    LOOSENED = "loosened"
    UNAUDITED = "unaudited"


UNJUDGED = frozenset([Code.SANDBOX, Code.INCONCLUSIVE])  # these say nothing about the record

MEANINGS = {
    Code.UNREADABLE: "The input is not JSON that can be read",
    Code.TOO_LARGE: "The record is past a limit on size",
    Code.SCHEMA: "The record breaks the schema",
    Code.INCONSISTENT: "The record disagrees with itself",
    Code.DUPLICATE_ID: "Another record has this id",
    Code.SOURCE_DIGEST: "A script does not match its digest",
    Code.CASE_DIGEST: "The record does not match its case digest",
    Code.OBSERVATION: "A check gives something other than what was recorded",
    Code.EXIT_CODE: "A script does not exit as recorded",
    Code.STDOUT: "A script does not print what was recorded",
    Code.TIMEOUT: "A script ran out of time",
    Code.MEMORY: "A script ran out of memory",
    Code.OUTPUT_LIMIT: "A script wrote too much",
    Code.CRASH: "A script died, or ended with no result",
    Code.OUTCOME: "A stage passes that must fail, or fails that must pass",
    Code.FLAKY: "Runs of one script differ from each other",
    Code.REMOVED: "A record is gone",
    Code.STDERR: "A script's standard error is not as recorded",
    Code.PYTHON_VERSION: "The record was made under another version of Python",
    Code.ROUNDED: "A JSON tool rounded a large integer",
    Code.FIXTURES_DIFFER: "The stages do not face the same checks",
    Code.WEAK_CHECKS: "A wrong repair passes every check",
    Code.SANDBOX: "A script could not be confined or started",
    Code.INCONCLUSIVE: "A run in WebAssembly is not as recorded, which proves nothing against the record",
    Code.WEAKENED: "A record lost a check, a variant, a stage or its oracle",
    Code.NEAR_DUPLICATE: "A record of another family and group has nearly the same script",
    Code.KNOWN_FAILURE: "A record does not fail as the settings say that it does",
    Code.LOOSENED: "A change loosens the settings",
    Code.UNAUDITED: "A record could not be audited",
}


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, at the JSON `pointer` of a record, which stands on `line` of its file.

    Where a run differs from its recording, `recorded` and `observed` quote the two values, and `check`
    is the label of the check that they belong to. If both are grids, `grids` holds them whole, to be drawn.
    """

    code: Code
    message: str
    pointer: str = ""
    stage: str | None = None
    severity: Severity = Severity.ERROR
    line: int | None = None
    check: str | None = None
    recorded: str | None = None
    observed: str | None = None
    script_line: int | None = field(default=None, repr=False)  # where a traceback ends
    grids: tuple[Grid, Grid] | None = field(default=None, repr=False)
