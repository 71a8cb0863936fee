"""A training step from cold: 48 distinct repairs, a quarter of them right, for each of ten bundled records.

Usage: python benchmarks/training_step.py [--rounds N] [--against PATH/TO/fmap]

`fmap score` is timed as a whole command, with its start-up and the making of hidden tests. The floor is one
warm fork for each repair's script, on the same cores.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from grading import RECORD, floor_rate
from timing import FMAP, timed_fmap

import failuremap
from failuremap.grading.script_parts import Script

RECORDS = sorted(RECORD.parent.glob("FX-*.json"))[:10]
STAGES = ["fixed", "broken", "attempt", "attempt", "fixed", "broken", "attempt", "broken"] * 6


def write_samples(path: Path) -> list[str]:
    """Returns the whole script of each repair."""
    scripts = []
    with path.open("w") as file:
        for record in failuremap.load(*RECORDS):
            sources = {stage.name: stage.source for stage in record.stages}
            codes = {name: Script(source, record.targets).as_a_repair() for name, source in sources.items()}
            for serial, name in enumerate(STAGES):
                reply = f"```python\nSERIAL = {serial}\n{codes[name]}```"
                print(json.dumps({"task_id": record.id, "solution": reply}), file=file)
                scripts.append(sources[name])
    return scripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scripts = write_samples(samples := Path(folder, "samples.jsonl"))
        ratios: dict[Path, list[float]] = {fmap: [] for fmap in (FMAP, options.against) if fmap}
        for _ in range(options.rounds):
            floor = len(scripts) / floor_rate(scripts, 2 * len(scripts))
            for fmap, own in ratios.items():
                cost = timed_fmap("score", samples, "--records", RECORD.parent, "--format", "json", fmap=fmap)
                solved = [row["solved"] for row in json.loads(cost.stdout)["samples"]]
                if solved != [name == "fixed" for name in STAGES] * len(RECORDS):
                    raise SystemExit("a repair got the wrong grade")
                own.append(cost.seconds / floor)
                print(f"{fmap}: {cost.seconds:.1f} s, against {floor:.1f} s", flush=True)
    for fmap, own in ratios.items():
        print(f"{fmap}: {statistics.median(own):.1f} times the floor")


if __name__ == "__main__":
    main()
