"""Sizes in bytes, as options and messages write them."""

from __future__ import annotations

import re

from failuremap.errors import InputError

MIB = 1 << 20


def size_in(text: str) -> int:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE | re.ASCII)
    if not match:
        raise InputError(f"{text!r:.60} is not a size such as 512M or 2G")
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))


def size_text(size: int) -> str:
    for unit, name in ((1 << 30, "GiB"), (MIB, "MiB"), (1 << 10, "KiB")):
        if size >= unit:
            return f"{size / unit:.4g} {name}"
    return f"{size} bytes"
