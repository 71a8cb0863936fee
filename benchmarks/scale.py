"""Measure `fmap verify` on large corpora: by size, with a cache, and through a Dask scheduler.

Usage: python benchmarks/scale.py [--sizes N ...] [--records N]

`fmap` and `dask` are taken from beside the interpreter that runs this.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from corpus import write_files
from timing import FMAP, Cost, timed_fmap


def verify(folder: Path, count: int, *options: str | Path) -> Cost:
    cost = timed_fmap("verify", folder, "--format", "jsonl", *options)
    if cost.stdout.count(b'"status": "verified"') != count:
        raise SystemExit(f"fmap did not verify {count} records")
    return cost


def print_row(label: str, count: int, cost: Cost) -> None:
    rate, own = count / cost.seconds, 1000 * cost.cpu_seconds / count
    print(
        f"| {label} | {count:,} | {cost.seconds:.1f} | {rate:,.0f} | {cost.peak_bytes >> 20} | {own:.2f} |",
        flush=True,
    )


@contextmanager
def loopback_cluster(folder: Path) -> Iterator[str]:
    card = folder / "scheduler.json"
    shared = [
        "--scheduler-file",
        card,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with ExitStack() as stack:
        for role in (
            ["scheduler", "--port", "0"],
            ["worker", "--nthreads", str(len(os.sched_getaffinity(0)))],
        ):
            process = subprocess.Popen(
                [FMAP.with_name("dask"), *role, *shared], cwd=folder, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            time.sleep(4)
        yield json.loads(card.read_text())["address"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    parser.add_argument("--records", type=int, default=10_000, help="for the cache and the cluster")
    options = parser.parse_args()
    print("| Run | Records | Seconds | Records a second | Peak MiB | CPU ms a record |")
    print("| --- | --- | --- | --- | --- | --- |")
    for count in options.sizes:
        with tempfile.TemporaryDirectory() as name:
            write_files(Path(name), count)
            os.sync()
            print_row("Local", count, verify(Path(name), count))
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), options.records
        write_files(records := folder / "records", count)
        os.sync()
        for label in ("Filling a cache", "From the warm cache"):
            print_row(label, count, verify(records, count, "--cache", folder / "cache"))
        with loopback_cluster(folder) as address:
            print_row("Through a scheduler", count, verify(records, count, "--scheduler", address))


if __name__ == "__main__":
    main()
