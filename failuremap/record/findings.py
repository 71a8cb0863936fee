"""What can be wrong with a record: the codes, and a finding of one at a place."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from failuremap.record.grids import Grid

# A command in a remedy is whole once RECORD is the record's file and CASE is a new folder.
_REPACK = (
    "`fmap unpack RECORD CASE` writes it as files. Make any change there, and `fmap pack CASE -o RECORD` "
    "fills in the recordings and the digests."
)
_RECORD_AGAIN = f"Undo any edit by hand; or, if the script is right, record it again. {_REPACK}"
_OTHER_PYTHON = (
    "`fmap verify RECORD --python recorded` tries the version that it names, if that is installed. If it "
    "verifies there, keep to that version or record it again."
)
_A_WHOLE_CHECK = re.compile(r"/verification/[^/]*/observations(/[0-9]+)?")


class Code(StrEnum):
    """Each has its name in reports, what it means, and what to do about it. SARIF keeps this order."""

    meaning: str
    remedy: str

    def __new__(cls, name: str, meaning: str = "", remedy: str = "") -> Self:
        code = str.__new__(cls, name)
        code._value_, code.meaning, code.remedy = name, meaning, remedy
        return code

    UNREADABLE = (
        "unreadable",
        "The input is not JSON that can be read",
        "Mend the JSON at the line and column that the message gives.",
    )
    TOO_LARGE = (
        "too-large",
        "The record is past a limit on size",
        "Make the record smaller than the limit that the message names.",
    )
    SCHEMA = (
        "schema",
        "The record breaks the schema",
        "Mend the field that the message names. `fmap schema` prints the schema.",
    )
    INCONSISTENT = "inconsistent", "The record disagrees with itself", _RECORD_AGAIN
    DUPLICATE_ID = (
        "duplicate-id",
        "Another record has this id",
        "Give the newer record an id of its own, or delete it.",
    )
    SOURCE_DIGEST = (
        "source-digest",
        "A script does not match its digest",
        "Undo the edit to the script; or, if it is meant, record it again. "
        "`fmap unpack RECORD CASE --accept-edits` writes it as files, and `fmap pack CASE -o RECORD` fills "
        "in the recordings and the digests.",
    )
    CASE_DIGEST = (
        "case-digest",
        "The record does not match its case digest",
        f"Undo the edit, or seal the record again. {_REPACK}",
    )
    OBSERVATION = "observation", "A check gives something other than what was recorded", _RECORD_AGAIN
    EXIT_CODE = "exit-code", "A script does not exit as recorded", _RECORD_AGAIN
    STDOUT = "stdout", "A script does not print what was recorded", _RECORD_AGAIN
    TIMEOUT = "timeout", "A script ran out of time", "Make the script quicker, or raise `--timeout`."
    MEMORY = "memory", "A script ran out of memory", "Make the script use less memory, or raise `--memory`."
    OUTPUT_LIMIT = "output-limit", "A script wrote too much", "Make the script print and write less."
    CRASH = (
        "crash",
        "A script died, or ended with no result",
        f"Mend the script, so that it prints its result. {_REPACK}",
    )
    OUTCOME = (
        "outcome",
        "A stage passes that must fail, or fails that must pass",
        f"Change the checks so that `broken` and `attempt` fail one, and `fixed` passes all. {_REPACK}",
    )
    FLAKY = (
        "flaky",
        "Runs of one script differ from each other",
        f"Remove what depends on the order of a set, on the clock or on unseeded randomness. {_REPACK}",
    )
    REMOVED = (
        "removed",
        "A record is gone",
        "Restore the record, retire its id in the settings, or pass `--allow-removals`.",
    )
    STDERR = "stderr", "A script's standard error is not as recorded", _RECORD_AGAIN
    PYTHON_VERSION = "python-version", "The record was made under another version of Python", _OTHER_PYTHON
    ROUNDED = (
        "rounded",
        "A JSON tool rounded a large integer",
        "Restore the integer from `stdout`, and keep the record away from tools that round.",
    )
    FIXTURES_DIFFER = (
        "fixtures-differ",
        "The stages do not face the same checks",
        "Give every stage the same checks, with the same expected values.",
    )
    WEAK_CHECKS = (
        "weak-checks",
        "A wrong repair passes every check",
        "Add a check that the wrong repair fails. `fmap audit RECORD` shows a call that proves it.",
    )
    SANDBOX = (
        "sandbox",
        "A script could not be confined or started",
        "This says nothing about the record. `fmap doctor` tells what the machine lacks.",
    )
    INCONCLUSIVE = (
        "inconclusive",
        "A run in WebAssembly is not as recorded, which proves nothing against the record",
        "WebAssembly can confirm a record, but not refute one. Verify it on Linux.",
    )
    WEAKENED = (
        "weakened",
        "A record lost a check, a variant, a stage or its oracle",
        "Restore what was lost, unless that was meant. The gate's log shows the change.",
    )
    NEAR_DUPLICATE = (
        "near-duplicate",
        "A record of another family and group has nearly the same script",
        "Give both records one family or evaluation group, or drop the copy.",
    )
    KNOWN_FAILURE = (
        "known-failure",
        "A record does not fail as the settings say that it does",
        "Remove or correct the record's entry under `known_failures` in the settings.",
    )
    LOOSENED = (
        "loosened",
        "A change loosens the settings",
        "Restore the setting, unless that was meant. `--no-strict` lets the change pass.",
    )
    UNAUDITED = (
        "unaudited",
        "A record could not be audited",
        "Mend the record or its oracle, as the message says. `fmap audit RECORD` tries it again.",
    )


UNJUDGED = frozenset([Code.SANDBOX, Code.INCONCLUSIVE])  # these say nothing about the record


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, at the JSON `pointer` of a record, which stands on `line` of its file.

    It has a `column`, in characters from 1, only if something else stands before it on that line.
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
    column: int | None = None
    script_line: int | None = field(default=None, repr=False)  # where a traceback ends
    grids: tuple[Grid, Grid] | None = field(default=None, repr=False)

    @property
    def place(self) -> str:
        """As an editor takes it after a file's name and a colon: `140`, or `1:2045`."""
        return f"{self.line}:{self.column}" if self.column else str(self.line)

    @property
    def is_of_a_whole_check(self) -> bool:
        """Whether it is about a check that was lost, added or moved, rather than about a value."""
        is_there = self.check is not None and _A_WHOLE_CHECK.fullmatch(self.pointer) is not None
        return is_there and self.code is not Code.FIXTURES_DIFFER
