"""What can be wrong with a record."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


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
    STDERR = "stderr"
    PYTHON_VERSION = "python-version"
    ROUNDED = "rounded"
    FIXTURES_DIFFER = "fixtures-differ"
    SANDBOX = "sandbox"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, at the JSON `pointer` of a record, which stands on `line` of its file.

    Where a run differs from its recording, `recorded` and `observed` quote the two values, and `check`
    is the label of the check that they belong to.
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
