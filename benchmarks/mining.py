"""The yield of `fmap mine` on any clone: its records, its reasons for skipping, and the time.

Usage: python benchmarks/mining.py CLONE [REVISIONS]... [--each]

With --each, every revision is one commit, which is mined by a command of its own.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from timing import timed_fmap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("revisions", nargs="*")
    parser.add_argument("--each", action="store_true")
    given = parser.parse_args()
    batches = [[f"{commit}^!"] for commit in given.revisions] if given.each else [given.revisions]
    with tempfile.TemporaryDirectory() as folder:
        costs = [
            timed_fmap("mine", *batch, "-o", folder, "--format", "json", cwd=given.clone) for batch in batches
        ]
        sizes = [path.stat().st_size for path in Path(folder).glob("*.json")]
    rows = [row for cost in costs for row in json.loads(cost.stdout)["commits"]]
    seconds = sum(cost.seconds for cost in costs)
    print(f"{len(sizes)} records from {len(rows)} commits in {seconds:.0f} s")
    if sizes:
        print(
            f"{seconds / len(sizes):.1f} s for each; the median has {statistics.median(sizes) // 1000:.0f} kB"
        )
    if given.each:
        print(f"the median commit takes {statistics.median(cost.seconds for cost in costs):.1f} s")
    for reason, count in Counter(row["reason"] for row in rows if row["reason"]).most_common():
        print(f"{count:6}  {reason}")


if __name__ == "__main__":
    main()
