"""One worker's share of some repairs of FA-99646, through human-eval or evalplus.

Usage: graders.py NAME FILE WORKERS WORKER
"""

import json
import sys
import time
from pathlib import Path

INPUTS = [[1, [3, 6]], [1, [-1, 2]], [0, [0, 3]], [1, [5, 5]], [2, [9, 12]], [-2, [1, 3]]]
EXPECTED = [[2, 5], [-2, 1], [0, 3], [4, 4], [7, 10], [3, 5]]
TEST = f"""
def check(candidate):
    expected = {EXPECTED}
    for i, arguments in enumerate({INPUTS}):
        assert candidate(*arguments) == expected[i]
"""
name, file, workers, worker = sys.argv[1:]

if name == "human-eval":
    from human_eval.execution import check_correctness

    def passes(repair: str) -> bool:
        problem = {"task_id": "", "prompt": "", "entry_point": "solve", "test": TEST}
        return bool(check_correctness(problem, repair, timeout=10)["passed"])
else:
    from evalplus.eval import PASS, untrusted_check

    def passes(repair: str) -> bool:
        return bool(untrusted_check("humaneval", repair, INPUTS, "solve", EXPECTED, 0, [1.0] * 6)[0] == PASS)


repairs = json.loads(Path(file).read_text())[int(worker) :: int(workers)]
compile("pass", "", "exec")
start = time.perf_counter()
passed = list(map(passes, repairs))
print(json.dumps({"passed": passed, "seconds": time.perf_counter() - start}))
