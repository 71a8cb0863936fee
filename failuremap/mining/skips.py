"""The reasons for which a commit gives no record."""

from __future__ import annotations

from enum import StrEnum


class Reason(StrEnum):
    NO_PARENT = "no-parent"
    MERGE = "merge"
    NO_CODE_CHANGE = "no-code-change"
    NO_TESTS = "no-tests"
    TOO_LARGE = "too-large"
    SYNTAX = "syntax"
    NEEDS_A_PACKAGE = "needs-a-package"
    TESTS_FAIL = "tests-fail"
    NOTHING_MENDED = "nothing-mended"
    UNSTABLE = "unstable"
    NO_TARGET = "no-target"
    DOES_NOT_HOLD = "does-not-hold"
    FAULT = "fault"


MEANINGS = {
    Reason.NO_PARENT: "there is no commit before it",
    Reason.MERGE: "it is a merge",
    Reason.NO_CODE_CHANGE: "it changes no code of the package",
    Reason.NO_TESTS: "no tests were found for the code that it changes",
    Reason.TOO_LARGE: "a file, the project or the prompt is too large",
    Reason.SYNTAX: "a file cannot be parsed",
    Reason.NEEDS_A_PACKAGE: "its tests need another package",
    Reason.TESTS_FAIL: "its tests do not pass in the sandbox",
    Reason.NOTHING_MENDED: "no test fails before it and passes after",
    Reason.UNSTABLE: "the tests that it mends are slow, or not the same each time",
    Reason.NO_TARGET: "it changes no top-level function, class or constant",
    Reason.DOES_NOT_HOLD: "its record did not verify, or did not grade its own stages rightly",
    Reason.FAULT: "a fault of this machine; it is tried again in the next run",
}


class SkippedError(Exception):
    """The commit gives no record. The text says more than the reason does, or is empty."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail)
        self.reason = reason
