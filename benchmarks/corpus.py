"""A corpus of any size, generated from the two published records."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_RECORDS = Path(__file__).resolve().parent.parent / "records"
_PUBLISHED = ("FA-86501", "FA-99646")


def generate(count: int) -> Iterator[dict[str, Any]]:
    """Every record has its own id and its own sources, so no run can stand in for another."""
    originals = [(_RECORDS / f"{name}.json").read_bytes() for name in _PUBLISHED]
    for serial in range(count):
        record = json.loads(originals[serial % len(originals)]) | {"id": f"FB-{serial}"}
        for stage in record["implementations"].values():
            source = stage["source"].replace("observations = []\n", f"observations = []\nSERIAL = {serial}\n")
            stage.update(source=source, sha256=hashlib.sha256(source.encode()).hexdigest())
        yield record
