"""What can be wrong with a record.

What a reader of an alert can do about each code.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from failuremap.record.grids import Grid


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


_REPACK = "Make changes with `fmap unpack` and `fmap pack`, which fill in the recordings and the digests."
_RERECORD = (
    "The script does not do what the record says. If the record was edited by hand, undo that. If it names "
    "another version of Python, try `--python recorded`. If it verifies there, and the new Python only words "
    "its output differently, record it again with `fmap rerecord`."
)

REMEDIES = {
    Code.UNREADABLE: "Mend the JSON at the line and column that the message gives.",
    Code.TOO_LARGE: "Make the record smaller than the limit that the message names.",
    Code.SCHEMA: "Mend the field that the message names. `fmap schema` prints the schema.",
    Code.INCONSISTENT: _REPACK,
    Code.DUPLICATE_ID: "Give the newer record an id of its own. `fmap new` draws a free one.",
    Code.SOURCE_DIGEST: f"Undo the edit to the script. {_REPACK}",
    Code.CASE_DIGEST: f"Undo the edit, or seal the record again. {_REPACK}",
    Code.OBSERVATION: _RERECORD,
    Code.EXIT_CODE: _RERECORD,
    Code.STDOUT: _RERECORD,
    Code.TIMEOUT: "Make the script quicker, or raise `--timeout`.",
    Code.MEMORY: "Make the script use less memory, or raise `--memory`.",
    Code.OUTPUT_LIMIT: "Make the script print and write less.",
    Code.CRASH: "Run the script from `fmap unpack` to see why it ends before it prints its result.",
    Code.OUTCOME: "Change the checks so that `broken` and `attempt` fail one, and `fixed` passes all.",
    Code.FLAKY: "Remove what depends on the order of a set, on the clock or on unseeded randomness.",
    Code.REMOVED: "Restore the record, retire its id in the settings, or pass `--allow-removals`.",
    Code.STDERR: _RERECORD,
    Code.PYTHON_VERSION: _RERECORD,
    Code.ROUNDED: "Restore the integer from `stdout`, and keep the record away from tools that round.",
    Code.FIXTURES_DIFFER: "Give every stage the same checks, with the same expected values.",
    Code.WEAK_CHECKS: "Add a check that the wrong repair fails. `fmap audit` shows a call that proves it.",
    Code.SANDBOX: "This says nothing about the record. `fmap doctor` tells what the machine lacks.",
    Code.INCONCLUSIVE: "WebAssembly can confirm a record, but not refute one. Verify it on Linux.",
    Code.WEAKENED: "Restore what was lost, unless that was meant. `fmap diff` shows the change.",
    Code.NEAR_DUPLICATE: "Give both records one family or evaluation group, or drop the copy.",
    Code.KNOWN_FAILURE: "Remove or correct the record's entry under `known_failures` in the settings.",
    Code.LOOSENED: "Restore the setting, unless that was meant. `--no-strict` lets the change pass.",
    Code.UNAUDITED: "Mend the record or its oracle, as the message says. `fmap audit` tries it again.",
}
