"""What the model was shown."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Prompt:
    signature: str | None
    """Such as `def solve(base, span):`. None if the script has no `solve`, and then any code is an answer."""
    helpers: str = ""
    """The record's own helper code, which is run before the repair."""
    broken: str = ""
    """The broken `solve`, as its author wrote it."""
    attempt: str = ""
    """The failed fix, as its author wrote it, if there is one."""
