"""The least that a process for each run can cost: fork, compile, run. Nothing is confined or checked."""

import gc
import json  # noqa: F401  (warm for every script, as in fmap)
import os
import sys
import time


def run_and_exit(path: str, output: int) -> None:
    os.dup2(output, 1)
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec"), {"__name__": "__main__"})
    finally:
        sys.stdout.flush()
        os._exit(1)


def gives_a_result(path: str) -> bool:
    ours, theirs = os.pipe()
    if not (pid := os.fork()):
        run_and_exit(path, theirs)
    os.close(theirs)
    os.waitpid(pid, 0)  # these scripts print less than a pipe holds
    printed = os.read(ours, 1 << 16)
    os.close(ours)
    return b'"observations"' in printed


compile("pass", "", "exec")
gc.freeze()
start = time.perf_counter()
count = sum(map(gives_a_result, sys.argv[1:]))
print(time.perf_counter() - start, count)
