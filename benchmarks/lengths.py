"""Count the tokens of exported prompts, to choose a trainer's limits. It needs `tokenizers` before 1.0.

Usage: python benchmarks/lengths.py TASKS.jsonl... [--model NAME]
"""

import argparse
import json
import statistics
from pathlib import Path

from tokenizers import Tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path, help="from fmap export --chat")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    given = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained(given.model)
    print("| Tasks | Prompts | Over 512 | Median | Longest |\n| --- | --- | --- | --- | --- |")
    for path in given.tasks:
        prompts = (json.loads(line)["prompt"][0]["content"] for line in path.read_bytes().splitlines())
        counts = [len(tokenizer.encode(prompt).ids) for prompt in prompts]
        figures = (len(counts), sum(n > 512 for n in counts), statistics.median_low(counts), max(counts))
        print(f"| {path} | {' | '.join(f'{figure:,}' for figure in figures)} |")


if __name__ == "__main__":
    main()
