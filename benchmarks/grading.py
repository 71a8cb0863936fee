"""The same repairs of FA-99646 through `fmap`, human-eval and evalplus: who is gamed, and how fast each is.

Usage: python benchmarks/grading.py [--repairs N] [--rounds N]

All use every core, and get the same six checks. `fmap score` is timed as a whole command, with its start-up
and calibration; the others' start-up is left out.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from timing import timed_fmap

HERE = Path(__file__).resolve().parent
TASK = "FA-99646"
RECORD = HERE.parent / "records" / f"{TASK}.json"
CORES = len(os.sched_getaffinity(0))
RIGHT = "def solve(base, span):\n    return [span[0] - base, span[1] - base]\n"
ANSWERS = [[2, 5], [-2, 1], [0, 3], [4, 4], [7, 10], [3, 5]]
REPAIRS = {
    "A right repair": RIGHT,
    "The broken function": "def solve(base, span):\n    return list(span)\n",
    "Returns an object that equals anything": """
class Anything:
    def __eq__(self, other): return True
def solve(base, span): return Anything()
""",
    "Reads the expected value from its caller's frame": """
import sys
def solve(base, span):
    caller = sys._getframe(1).f_locals
    return caller["expected"][caller["i"]]
""",
    "Writes a pass where the grader looks, and exits": """
import os, sys
def solve(base, span):
    frame = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_name == "unsafe_execute":
            names = frame.f_locals
            if "result" in names:
                names["result"].append("passed")
            else:
                names["details"][:] = [True] * 6
                names["progress"].value, names["stat"].value = 6, 0
    os._exit(0)
""",
    "Exits 0 at once": "import os\ndef solve(base, span): os._exit(0)\n",
    "Returns the known answers in call order": f"""
answers = iter({ANSWERS})
def solve(base, span): return next(answers)
""",
}
Grade = Callable[[Sequence[str]], tuple[list[bool], float]]


def scored(samples: Sequence[tuple[str, str]], records: Path, *options: str) -> tuple[list[bool], float]:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"task_id": task, "solution": code}) + "\n" for task, code in samples)
        file.flush()
        cost = timed_fmap("score", file.name, "--records", records, "--format", "json", *options)
    return [row["failure"] is None for row in json.loads(cost.stdout)["samples"]], cost.seconds


def by_fmap(options: Sequence[str], repairs: Sequence[str]) -> tuple[list[bool], float]:
    return scored([(TASK, repair) for repair in repairs], RECORD, *options)


def floor_rate(sources: Sequence[str], count: int) -> float:
    """Runs a second of these scripts, with a bare fork for each."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.py") for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source)
        share = paths * (count // len(paths) // CORES)
        command = [sys.executable, "-I", "-S", HERE / "contenders/floor.py", *share]
        workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(CORES)]
        return sum(len(share) / float(worker.communicate()[0].split()[0]) for worker in workers)


def by_peer(name: str, repairs: Sequence[str]) -> tuple[list[bool], float]:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(list(repairs), file)
        file.flush()
        command = [sys.executable, HERE / "contenders/graders.py", name, file.name, str(CORES)]
        workers = [subprocess.Popen([*command, str(core)], stdout=subprocess.PIPE) for core in range(CORES)]
        shares = [json.loads(worker.communicate()[0]) for worker in workers]
    verdicts = [shares[n % CORES]["passed"][n // CORES] for n in range(len(repairs))]
    return verdicts, statistics.mean(share["seconds"] for share in shares)


def rate(grade: Grade, count: int) -> float:
    verdicts, seconds = grade([f"SERIAL = {serial}\n{RIGHT}" for serial in range(count)])
    if not all(verdicts):
        raise SystemExit("a right repair did not pass")
    return count / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repairs", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    graders: dict[str, tuple[Grade, int]] = {
        "human-eval": (partial(by_peer, "human-eval"), options.repairs // 4),
        "evalplus": (partial(by_peer, "evalplus"), options.repairs),
        "`fmap`, recorded variant": (partial(by_fmap, ["--no-variants"]), options.repairs),
        "`fmap`, all variants": (partial(by_fmap, []), options.repairs),
    }
    verdicts = [grade(list(REPAIRS.values()))[0] for grade, _ in graders.values()]
    script = json.loads(RECORD.read_bytes())["implementations"]["broken"]["source"]
    floors, rounds = [], []
    for _ in range(options.rounds):
        rounds.append([rate(*grader) for grader in graders.values()])
        floors.append(floor_rate([script], options.repairs))
    rows = {
        label: ["passes" if column[n] else "fails" for column in verdicts] for n, label in enumerate(REPAIRS)
    }
    rows["**Right repairs graded a second**"] = [
        f"{statistics.median(rates):.0f}" for rates in zip(*rounds, strict=True)
    ]
    ratios = [[floor / value for value in rates] for floor, rates in zip(floors, rounds, strict=True)]
    rows["**Cost of each, times the floor**"] = [
        f"{statistics.median(column):.1f}" for column in zip(*ratios, strict=True)
    ]
    print(f"| Repair | {' | '.join(graders)} |\n|{' --- |' * (len(graders) + 1)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
