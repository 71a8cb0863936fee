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


def write_files(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for record in generate(count):
        (folder / f"{record['id']}.json").write_text(json.dumps(record))


def write_lines(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "all.jsonl", "w") as file:
        file.writelines(json.dumps(record) + "\n" for record in generate(count))


def write_array(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "all.json", "w") as file:
        file.writelines(("," if n else "[") + json.dumps(record) for n, record in enumerate(generate(count)))
        file.write("]")
