"""Sharing records among splits so that none leaks into another."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from failuremap.errors import InputError

if TYPE_CHECKING:
    from failuremap.corpus.kinship import Tie


_FAR = 0.1  # of all the tasks
USUAL_SHARES = "train=0.8,test=0.2"


def shares_in(text: str) -> dict[str, float]:
    shares: dict[str, float] = {}
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\w{1,60})\s*=\s*([0-9]*\.?[0-9]+)\s*", part, re.ASCII)
        if not match or match[1].lower() in map(str.lower, shares):
            raise InputError(f"--split takes distinct names with shares, as train=0.8,test=0.2; not {part!r}")
        shares[match[1]] = float(match[2])
    if not math.isclose(total := sum(shares.values()), 1, abs_tol=0.002):
        raise InputError(f"the shares of --split must add up to 1, not {total:g}")
    return shares


def split_of(name: Tie, shares: Mapping[str, float], seed: int) -> str:
    """The split for a set of linked records, from a hash of its name and the seed.

    Adding unrelated records therefore moves none, and the shares hold only on average.
    """
    digest = hashlib.sha256(ascii((seed, *name)).encode()).digest()
    point = int.from_bytes(digest[:6]) / 2**48 * sum(shares.values())
    wanted = sorted(split for split in shares if shares[split])
    for split in wanted:
        if (point := point - shares[split]) < 0:
            return split
    return wanted[-1]


def are_far_from(counts: Mapping[str, int], shares: Mapping[str, float]) -> bool:
    """Whether a split is off by more than one task, and either by a tenth of them all or by a factor of 2."""
    total = sum(counts.values())
    for name, count in counts.items():
        due = shares[name] * total
        if abs(count - due) > max(1, min(_FAR * total, count, due)):
            return True
    return False
