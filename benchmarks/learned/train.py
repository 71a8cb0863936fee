"""Train a record's two networks, and print their weights. The exit is 1 if the record holds other weights.

OMP_NUM_THREADS=1 python benchmarks/learned/train.py FX-215
"""

import argparse
import sys
import time

import automaton
import diffusion
from network import Weights
from stages import names_in

TRAINERS = {"FX-215": automaton.train, "FX-216": diffusion.train}


def as_python(name: str, weights: Weights) -> str:
    """As it stands in the record, with a line for each unit."""
    layers = ("".join(f"    {unit},\n" for unit in layer) for layer in weights)
    return f"{name} = [[\n" + "], [\n".join(layers) + "]]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("record", choices=TRAINERS)
    record_id = parser.parse_args().record
    recorded, differs = names_in(record_id, "fixed"), False
    for name, is_guided in (("BLIND", False), ("GUIDED", True)):
        start = time.process_time()
        weights = TRAINERS[record_id](is_guided)
        print(as_python(name, weights), flush=True)
        verdict = "holds these weights" if weights == recorded[name] else "holds OTHER weights"
        print(
            f"{name} took {time.process_time() - start:.0f} CPU-seconds. {record_id} {verdict}.",
            file=sys.stderr,
        )
        differs |= weights != recorded[name]
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
