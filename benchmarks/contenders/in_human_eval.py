"""human-eval's `check_correctness`. A test that the script made observations replaces its exit."""

import sys
import time
from pathlib import Path

from human_eval.execution import check_correctness

PROBLEM = {"task_id": "", "prompt": "", "entry_point": "observations", "test": "def check(made): assert made"}


def gives_a_result(path: str) -> bool:
    code = Path(path).read_text().rpartition("raise SystemExit")[0]
    return bool(check_correctness(PROBLEM, code, timeout=10)["passed"])


compile("pass", "", "exec")
start = time.perf_counter()
count = sum(map(gives_a_result, sys.argv[1:]))
print(time.perf_counter() - start, count)
