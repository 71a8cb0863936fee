"""Recognising an oracle: Python source that says which inputs a record covers, and the right answers."""

from __future__ import annotations

import re

ORACLE_FIELD = "oracle"
_DEFINITION = re.compile(
    r"^\ufeff?(?:def +(valid|solve|inputs|observe) *\(|(valid|solve|inputs|observe) *=)", re.MULTILINE
)


def as_oracle(value: object) -> str | None:
    """The value if it is an oracle, which is text that defines one of an oracle's functions; else None.

    Older records may use a field named `oracle` for something else.
    """
    return value if isinstance(value, str) and _DEFINITION.search(value) else None
