"""What a case's page says, on a terminal and on a site alike."""

from __future__ import annotations

import difflib

from failuremap.model.pairing import Change
from failuremap.model.report import CaseDigest
from failuremap.output.escaping import inert_lines

STAGE_TITLES = {"broken": "The failure", "attempt": "The unsuccessful fix", "fixed": "The repair"}
STAGE_PROSE = {"broken": "failure", "attempt": "failed_approach", "fixed": "repair"}
CHANGE_STYLES = {Change.MENDED: "green", Change.BROKE: "bold red", Change.STILL_FAILS: "red"}
DIGEST_NOTES = {
    CaseDigest.OK: "It matches the record.",
    CaseDigest.MISMATCH: "It does not match the record.",
    CaseDigest.UNCHECKED: "It is unchecked: only an fmap-1 digest can be recomputed.",
}
_MOST_LINES_COMPARED = 20_000


def diff_lines(before: str, after: str) -> list[str]:
    """A unified diff without its heading. Each line starts with `-`, `+`, `@` or a space."""
    old, new = inert_lines(before), inert_lines(after)
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [f"@@ The scripts are too long to compare: over {_MOST_LINES_COMPARED:,} lines. @@"]
    return list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]
