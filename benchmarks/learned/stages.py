"""Load a stage of one of this project's own records, without its checks. Its code runs unconfined."""

import json
from pathlib import Path
from typing import Any

RECORDS = Path(__file__).resolve().parents[2] / "records"


def names_in(record_id: str, stage: str) -> dict[str, Any]:
    """The stage's `solve`, weights and helpers, by name."""
    record = json.loads((RECORDS / f"{record_id}.json").read_bytes())
    source = record["implementations"][stage]["source"]
    names: dict[str, Any] = {}
    exec(source[: source.index("\nN = 1\n")], names)
    return names
