"""What a case's page says, on a terminal and on a site alike."""

from __future__ import annotations

from failuremap.model.pairing import Change
from failuremap.model.report import CaseDigest
from failuremap.output.escaping import inert_lines
from failuremap.output.matching import LineMatcher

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
    lines = []
    for steps in LineMatcher(old, new).get_grouped_opcodes(2):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = steps[0], steps[-1]
        lines.append(f"@@ -{old_first + 1},{old_last - old_first} +{new_first + 1},{new_last - new_first} @@")
        for kind, old_start, old_end, new_start, new_end in steps:
            if kind != "equal":
                lines += (f"-{line}" for line in old[old_start:old_end])
            lines += (f"{' ' if kind == 'equal' else '+'}{line}" for line in new[new_start:new_end])
    return lines
