"""The code of our own two records, loaded without its checks. It runs unconfined, as this folder's scripts do."""

from pathlib import Path
from typing import Any

import failuremap

RECORDS = Path(__file__).resolve().parents[2] / "records"


def names_in(record_id: str, stage: str) -> dict[str, Any]:
    """The stage's `solve`, weights and helpers, by name."""
    (record,) = failuremap.load(RECORDS / f"{record_id}.json")
    source = record["implementations"][stage]["source"]
    names: dict[str, Any] = {}
    exec(source[: source.index("\nN = 1\n")], names)
    return names
