"""evalplus's `untrusted_check`. It grades a function, so one that reports on the script replaces its exit."""

import sys
import time
from pathlib import Path

from evalplus.eval import PASS, untrusted_check


def gives_a_result(path: str) -> bool:
    code = Path(path).read_text().rpartition("raise SystemExit")[0] + "def ran(): return bool(observations)"
    return bool(untrusted_check("humaneval", code, [[]], "ran", [True], 0, [1.0])[0] == PASS)


compile("pass", "", "exec")
start = time.perf_counter()
count = sum(map(gives_a_result, sys.argv[1:]))
print(time.perf_counter() - start, count)
