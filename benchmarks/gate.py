"""Time the gate on one new record, and export, beside verifying the same corpus.

Usage: python benchmarks/gate.py [--records N] [--exported N]

`fmap` is taken from beside the interpreter that runs this.
"""

import argparse
import hashlib
import json
import re
import statistics
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from corpus import generate, write_array, write_files, write_lines
from timing import timed_fmap

LAYOUTS = {
    "A file for each record": write_files,
    "One JSON Lines file": write_lines,
    "One array": write_array,
}


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def seconds(folder: Path, expected: int, *arguments: str) -> float:
    run = timed_fmap(*arguments, "--format", "json", cwd=folder)
    if json.loads(run.stdout)["summary"]["verified"] != expected:
        raise SystemExit(f"fmap {arguments[0]} did not verify {expected} records")
    return run.seconds


def gate_seconds(folder: Path, write: Callable[[Path, int], None], count: int) -> tuple[float, float]:
    """For a new record; and for a copy of the last one in another family, which must be found."""
    git(folder, "init")
    for size in (count, count + 1):
        write(folder / "records", size)
        git(folder, "add", "--all")
        git(folder, "commit", "--message", f"Hold {size} records")
    new = statistics.median(seconds(folder, 1, "gate", "--base", "HEAD~") for _ in range(3))
    copy = deque(generate(count + 1), maxlen=1)[0] | {"id": "FC-1", "family": "c", "evaluation_group": "c"}
    (folder / "records/copy.json").write_text(json.dumps(copy | {"provenance": {}}))
    run = timed_fmap("gate", "--base", "HEAD", cwd=folder)
    if b"near-duplicate" not in run.stdout:
        raise SystemExit("the gate did not find the copy")
    return new, run.seconds


def edited(record: dict[str, Any], edit: Callable[[str], str]) -> str:
    for stage in record["implementations"].values():
        stage["source"] = edit(stage["source"])
        stage["sha256"] = hashlib.sha256(stage["source"].encode()).hexdigest()
    return json.dumps(record) + "\n"


def unshared(serial: int, source: str) -> str:
    """A comment in each statement but the harness's makes it unlike that of any other record."""
    return re.sub(r"^((def solve|cases|check\().*)$", rf"\1  # {serial}", source, flags=re.MULTILINE)


def with_helpers(count: int, source: str) -> str:
    helpers = "".join(f"def h{n}(): return h{n + 1}()\n" for n in range(count))
    return source.replace("def solve(", f"{helpers}def solve(").replace(
        "    return [", "    h0\n    return ["
    )


def export_seconds(folder: Path, lines: Iterable[str]) -> float:
    (folder / "all.jsonl").write_text("".join(lines))
    return timed_fmap("export", "all.jsonl", "-o", "tasks", "--split", "train=1", cwd=folder).seconds


def time_the_gate(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name, "records"), count)
        whole = seconds(Path(name), count, "verify", "records")
    print(f"Verifying {count:,} records takes {whole:.0f} s.\n")
    print("| Corpus | Gate, seconds | Share of verifying | For a near-duplicate |\n| --- | --- | --- | --- |")
    for layout, write in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as name:
            taken, for_a_copy = gate_seconds(Path(name), write, count)
        print(f"| {layout} | {taken:.1f} | {taken / whole:.1%} | {for_a_copy / whole:.1%} |", flush=True)


def time_export(count: int, folder: Path) -> None:
    print(f"\n| {count:,} records | Export, seconds | Times verifying |\n| --- | --- | --- |")
    for kind, edit in {
        "As generated": lambda _, source: source,
        "Sharing only the harness": unshared,
    }.items():
        lines = (edited(record, partial(edit, n)) for n, record in enumerate(generate(count)))
        taken = export_seconds(folder, lines)
        print(f"| {kind} | {taken:.1f} | {taken / seconds(folder, count, 'verify', 'all.jsonl'):.2f} |")
    few, many = (
        export_seconds(folder, [edited(next(generate(1)), partial(with_helpers, n))]) for n in (1_500, 6_000)
    )
    print(
        f"\nOne record with 6,000 helpers takes {many:.1f} s, {many / few:.1f} times as long as with 1,500."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=20_000, help="for the gate; 0 leaves it out")
    parser.add_argument("--exported", type=int, default=1_000, help="for export; 0 leaves it out")
    arguments = parser.parse_args()
    if arguments.records:
        time_the_gate(arguments.records)
    if arguments.exported:
        with tempfile.TemporaryDirectory() as name:
            time_export(arguments.exported, Path(name))


if __name__ == "__main__":
    main()
