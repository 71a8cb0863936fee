"""Time `fmap verify` beside other ways to give each script a process, all in one run.

Usage: python benchmarks/compare.py [--records N] [--rounds N]

`benchmarks/run compare` installs the contenders first. All get the same scripts, interpreter and cores, and
must show a result for every script. `fmap` is timed whole; the others' start-up is left out.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from corpus import generate

CONTENDERS = Path(__file__).resolve().parent / "contenders"
CORES = len(os.sched_getaffinity(0))
SLOW_SHARE = 10  # the slow contenders run a tenth of the records; their cost is linear


@dataclass(frozen=True)
class Workload:
    records: Path
    scripts: list[Path]

    @classmethod
    def written_to(cls, folder: Path, count: int) -> "Workload":
        (folder / "records").mkdir(parents=True)
        scripts = []
        for record in generate(count):
            (folder / "records" / f"{record['id']}.json").write_text(json.dumps(record))
            for name, stage in record["implementations"].items():
                scripts.append(folder / f"{record['id']}-{name}.py")
                scripts[-1].write_text(stage["source"])
        return cls(folder / "records", scripts)


def time_fmap(workload: Workload, runner: str) -> float:
    command = [Path(sys.executable).with_name("fmap"), "verify", workload.records, "--runner", runner]
    start = time.perf_counter()
    done = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, check=True)
    taken = time.perf_counter() - start
    if json.loads(done.stdout)["summary"]["verified"] != len(os.listdir(workload.records)):
        raise SystemExit("fmap did not verify every record")
    return taken / len(workload.scripts)


def time_workers(workload: Workload, *command: str | Path) -> float:
    """A worker for each core. Each prints its seconds and how many of its scripts gave a result."""
    scripts = workload.scripts
    workers = [
        subprocess.Popen([sys.executable, *command, *scripts[core::CORES]], stdout=subprocess.PIPE)
        for core in range(CORES)
    ]
    answers = [worker.communicate()[0].split() for worker in workers]
    if not all(answers) or sum(int(count) for _, count in answers) != len(scripts):
        raise SystemExit(f"{command} did not run every script: {answers}")
    return statistics.mean(float(seconds) for seconds, _ in answers) / len(scripts)


def one_round(whole: Workload, tenth: Workload) -> dict[tuple[str, str], float]:
    """Seconds for each script, by contender and whether it confines. The floor runs next to `fmap`."""
    fresh = CONTENDERS / "fresh.py"
    return {
        ("Fork from a warm interpreter (the floor)", "no"): time_workers(
            whole, "-S", CONTENDERS / "floor.py"
        ),
        ("`fmap verify`", "yes"): time_fmap(whole, "fork"),
        (f"sandlock {version('sandlock')}, `fork()`", "yes"): time_workers(
            whole, CONTENDERS / "in_sandlock.py"
        ),
        (f"evalplus {version('evalplus')}", "no"): time_workers(tenth, CONTENDERS / "in_evalplus.py"),
        (f"human-eval {version('human-eval')}", "no"): time_workers(tenth, CONTENDERS / "in_human_eval.py"),
        ("A fresh `python -I -S`", "no"): time_workers(tenth, fresh, "bare"),
        ("bubblewrap and a fresh interpreter", "yes"): time_workers(tenth, fresh, "bubblewrap"),
        ("`fmap verify --runner spawn`", "yes"): time_fmap(tenth, "spawn"),
        ("`fmap verify --runner wasm`", "yes"): time_fmap(whole, "wasm"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1500)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        whole = Workload.written_to(Path(name, "whole"), options.records)
        tenth = Workload.written_to(Path(name, "tenth"), max(CORES, options.records // SLOW_SHARE))
        rounds = [one_round(whole, tenth) for _ in range(options.rounds)]
    floor = next(iter(rounds[0]))
    ratios = {key: [timing[key] / timing[floor] for timing in rounds] for key in rounds[0]}
    print(f"Python {platform.python_version()}, Linux {platform.release()}, {CORES} cores\n")
    print("| Way to run a script | Confined | Times the floor | Range | Scripts a second |")
    print("| --- | --- | --- | --- | --- |")
    for key, values in sorted(ratios.items(), key=lambda item: statistics.median(item[1])):
        rate = 1 / statistics.median(timing[key] for timing in rounds)
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print(f"| {key[0]} | {key[1]} | {statistics.median(values):.2f} | {spread} | {rate:.0f} |")


if __name__ == "__main__":
    main()
