"""What a repair must define, and what it is given.

Grading, the reading of replies, the audit, prompts and the site all read this value. A published record does
not state it, so `script_parts` infers it from the record's scripts.
"""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.record.record import DEFAULT_TARGETS


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairSpec:
    """A script's top-level names in three groups, and the text of each."""

    targets: tuple[str, ...] = DEFAULT_TARGETS
    """The names that a repair must define."""
    broken: str = ""
    """The targets in `broken`, as their author wrote them. It is empty if the script defines none."""
    attempt: str = ""
    """The same for the failed fix."""
    signature: str | None = None
    """The entry point's `def` line. If there is none, a reply cannot be a bare body."""

    given: tuple[str, ...] = ()
    """The names that a repair may use, beside the imports."""
    helpers: str = ""
    """The imports and the code of the given names, which run before the repair."""

    withheld: tuple[str, ...] = ()
    """The script's other names, which may hold expected values."""
    checks: str = ""
    """The script that grades: `broken`, with hooks in place of its `N` and its targets."""

    source: str = ""
    """The whole of `broken` as it was written, for a reply's diff to match."""

    @property
    def entry_point(self) -> str:
        """The function that the checks call."""
        return self.targets[0]
