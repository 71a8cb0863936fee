"""The Python file that says what a record's prose cannot."""

from __future__ import annotations

import re

ORACLE_FIELD = "oracle"
_DEFINITION = re.compile(
    r"^\ufeff?(?:def +(valid|solve|inputs|observe) *\(|(valid|solve|inputs|observe) *=)", re.MULTILINE
)


def as_oracle(value: object) -> str | None:
    """The name was free before oracles were, so only text that defines one of their functions is one."""
    return value if isinstance(value, str) and _DEFINITION.search(value) else None
