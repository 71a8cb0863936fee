"""What one reply of 1 MiB costs the `fmap` process, for replies that are made to be slow and for honest ones.

Usage: python benchmarks/replies.py [WORD ...]

Each row is one `fmap score`, with its start-up, which the first row shows alone. Words choose rows by name.
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import timed_fmap

TASK = "FA-99646"
RECORD = Path(__file__).resolve().parent.parent / "records" / f"{TASK}.json"
RIGHT = "def solve(base, span):\n    return [span[0] - base, span[1] - base]\n"
FENCED = f"```python\n{RIGHT}```\n"
ROOM = (1 << 20) - 200


def filled(line: str) -> str:
    """The line over and over, with a new number each time in place of any `%`."""
    text = "".join(line.replace("%", str(number)) for number in range(ROOM // len(line)))[:ROOM]
    return text[: text.rfind("\n") + 1] or text


REPLIES = {
    "A short right reply": FENCED,
    "Lines of a=1": filled("a=1\n"),
    "Lines of a=1, then solve": filled("a=1\n") + RIGHT,
    "solve, then lines of a=1": RIGHT + filled("a=1\n"),
    "Distinct assignments": filled("a%=1\n") + RIGHT,
    "One line of a=1;": filled("a=1;"),
    "A body of a=1": "def solve(base, span):\n" + filled(" a=1\n"),
    "Opening brackets": filled("["),
    "Empty lines": "Here:" + filled("\n") + RIGHT,
    "Comments": filled("#\n") + RIGHT,
    "Short strings": filled("''\n"),
    "Fences": filled("```\na\n"),
    "Code and prose in turn": filled("a=1\nA\n"),
    "Definitions of solve": filled("def solve(a,b):%\n"),
    "Long drafts": filled("```\ndef solve(base, span):\n" + " a=%\n" * 600 + "```\n"),
    "Diffs": filled("```diff\n" + "+a=%\n" * 900 + "```\n"),
    "Tags": filled("<s>'' "),
    "Honest: a large table": "Use a table.\n```python\nT = {\n"
    + filled("    %: 'é',\n")
    + f"}}\n{RIGHT}```\n",
    "Honest: long reasoning": filled("Perhaps `span` isn't shifted by %, so let me think again.\n") + FENCED,
}


def main() -> None:
    print("| Reply | Processor time, s | Peak memory, MB | Grade |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples.jsonl")
        for name, reply in REPLIES.items():
            if all(word in name for word in sys.argv[1:]):
                samples.write_text(json.dumps({"task_id": TASK, "completion": reply}))
                cost = timed_fmap("score", samples, "--records", RECORD, "--format", "json")
                grade = json.loads(cost.stdout)["samples"][0]["failure"] or "passes"
                print(
                    f"| {name} | {cost.cpu_seconds:.1f} | {cost.peak_bytes / 1e6:.0f} | {grade} |", flush=True
                )


if __name__ == "__main__":
    main()
