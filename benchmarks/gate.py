"""Time the gate on one new record, beside verifying the corpus that the record joins.

Usage: python benchmarks/gate.py [--records N]

`fmap` is taken from beside the interpreter that runs this.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from corpus import write_array, write_files, write_lines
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


def gate_seconds(folder: Path, write: Callable[[Path, int], None], count: int) -> float:
    git(folder, "init")
    for size in (count, count + 1):
        write(folder / "records", size)
        git(folder, "add", "--all")
        git(folder, "commit", "--message", f"Hold {size} records")
    return statistics.median(seconds(folder, 1, "gate", "--base", "HEAD~") for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=20_000)
    count = parser.parse_args().records
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name, "records"), count)
        whole = seconds(Path(name), count, "verify", "records")
    print(f"Verifying {count:,} records takes {whole:.0f} s.\n")
    print("| Corpus | Gate, seconds | Share of verifying |\n| --- | --- | --- |")
    for layout, write in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as name:
            taken = gate_seconds(Path(name), write, count)
        print(f"| {layout} | {taken:.1f} | {taken / whole:.1%} |", flush=True)


if __name__ == "__main__":
    main()
