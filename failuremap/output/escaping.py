"""Text from a record stays text on a terminal."""

from __future__ import annotations

import re

# Controls, line separators, marks that reorder text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: object) -> str:
    """One line, with each character that a terminal would act on written as Python would escape it."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def inert_lines(text: object) -> list[str]:
    """Split where Python's parser splits, so that no line of code can hide inside another."""
    return [inert(line.expandtabs()) for line in re.split(r"\r\n|\r|\n", str(text).rstrip("\r\n"))]
