"""Count the forbidden windows that each stage of FX-215 and FX-216 leaves, and print a Markdown table.

python benchmarks/learned/measure.py --seeds 50
"""

import argparse
import random
from collections import Counter
from typing import Any

from network import Weights
from stages import names_in
from wall import WALL

SIDE = 64
Windows = Counter[tuple[str, str, str]]


def windows(grid: list[str]) -> Windows:
    return Counter(
        (a[x : x + 3], b[x : x + 3], c[x : x + 3])
        for a, b, c in zip(grid, grid[1:], grid[2:], strict=False)
        for x in range(len(a) - 2)
    )


OF_THE_WALL = windows([row + row[:2] for row in WALL + WALL[:2]])


def forbidden(found: Windows) -> float:
    """For each 1,000 windows."""
    return 1000 * sum(count for window, count in found.items() if window not in OF_THE_WALL) / found.total()


def distance(found: Windows) -> float:
    """From the wall, in total variation."""
    gaps = (
        found[key] / found.total() - OF_THE_WALL[key] / OF_THE_WALL.total() for key in found | OF_THE_WALL
    )
    return sum(map(abs, gaps)) / 2


def figures(names: dict[str, Any], seeds: int) -> list[str]:
    """Run the stage's own `solve`, and note what it hands to `mend`."""
    mend, reach = names["mend"], names["REACH"]
    drafts: list[Windows] = []

    def noting(grid: list[str]) -> Any:
        drafts.append(windows([row[reach:-reach] for row in grid[reach:-reach]]))
        return mend(grid)

    names["mend"] = noting
    worlds = [windows(names["solve"](seed, 0, 0, SIDE, SIDE)) for seed in range(seeds)]
    before, after = (sum(each, Counter()) for each in (drafts, worlds))
    shares = [forbidden(world) for world in worlds]
    return [
        f"{forbidden(before):.1f}",
        f"{forbidden(after):.2f}",
        f"{min(shares):.1f} to {max(shares):.1f}",
        str(sum(share <= 1 for share in shares)),
        f"{distance(before):.2f}",
        f"{distance(after):.2f}",
    ]


def shuffled(weights: Weights) -> Weights:
    """The same numbers without what was learned: each unit has its weights in a random order."""
    draw = random.Random(0)
    return [[draw.sample(unit, len(unit)) for unit in layer] for layer in weights]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=50)
    seeds = parser.parse_args().seeds
    print("| Record | Stage | Forbidden before mending | After | Range of seeds, after", end=" ")
    print("| Valid seeds | Distance before | After |")
    print("| --- " * 8 + "|")
    for record_id in ("FX-215", "FX-216"):
        rows = {f"`{stage}`": names_in(record_id, stage) for stage in ("broken", "attempt", "fixed")}
        control = rows["`fixed`, weights shuffled"] = names_in(record_id, "fixed")
        control["GUIDED"] = shuffled(control["GUIDED"])
        for label, names in rows.items():
            print("|", " | ".join([record_id, label, *figures(names, seeds)]), "|", flush=True)


if __name__ == "__main__":
    main()
