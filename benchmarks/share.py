"""The share of all processor time that falls on the one `fmap` process. Its inverse is the cores fed.

Usage: python benchmarks/share.py [--count N] [--rounds N] [--against PATH/TO/fmap]

Start-up is left out by taking off the cost of a run a tenth as large. Through a scheduler, all processor time
is taken to be that of the local run, since a cluster's processes are not the command's children.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from corpus import write_files
from grading import RECORD, RIGHT, TASK
from scale import loopback_cluster
from timing import FMAP, timed_fmap

Words = list[str | Path]


def verifying(path: Path, count: int) -> Words:
    write_files(path, count)
    return ["verify", path]


def scoring(path: Path, count: int) -> Words:
    samples = ({"task_id": TASK, "solution": f"SERIAL = {serial}\n{RIGHT}"} for serial in range(count))
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    return ["score", path, "--records", RECORD]


def costs(fmap: Path, small: Words, large: Words, *options: str) -> tuple[float, float]:
    """The further processor time of the `fmap` process, and of all processes."""
    less, more = (timed_fmap(*words, "--format", "json", *options, fmap=fmap) for words in (small, large))
    return more.cpu_seconds - less.cpu_seconds, more.all_cpu_seconds - less.all_cpu_seconds


def print_row(label: str, shares: list[float]) -> None:
    share = statistics.median(shares)
    print(f"| {label} | {share:.1%} | {min(shares):.1%} to {max(shares):.1%} | {1 / share:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", type=Path)
    options = parser.parse_args()
    commands: list[Callable[[Path, int], Words]] = [verifying, scoring]
    print("| Command | Share | Range | Cores fed, projected |\n| --- | --- | --- | --- |")
    for command in commands:
        with tempfile.TemporaryDirectory() as name:
            small = command(Path(name, "small"), options.count // 10)
            large = command(Path(name, "large"), options.count)
            for fmap in filter(None, (options.against, FMAP)):
                rounds = [costs(fmap, small, large) for _ in range(options.rounds)]
                print_row(f"{fmap} {large[0]}", [own / whole for own, whole in rounds])
            with loopback_cluster(Path(name)) as address:
                shares = [costs(FMAP, small, large, "--scheduler", address)[0] / whole for _, whole in rounds]
            print_row(f"{large[0]} --scheduler", shares)


if __name__ == "__main__":
    main()
