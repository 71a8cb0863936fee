"""Naming the files in `--oracles` that no record uses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from failuremap.cli.errors import warn

if TYPE_CHECKING:
    from failuremap.corpus.extra import Oracles


def warn_of_unmatched(oracles: Oracles, ids: Iterable[str | None]) -> None:
    """`ids` is read only if there is a folder of oracles."""
    for line in oracles.unmatched_in_words(ids):
        warn(line)
