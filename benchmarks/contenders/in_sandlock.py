"""sandlock's copy-on-write `fork()`, its fastest mode. It gives no timeout and no exit code."""

import gc
import json  # noqa: F401  (warm for every script, as in fmap)
import os
import sys
import time
from contextlib import suppress

from sandlock import Sandbox

BATCH = 100
READABLE = [path for path in ("/usr", "/lib", "/lib64", "/bin", sys.base_prefix) if os.path.exists(path)]


def results_of(paths: list[str]) -> int:
    def work(index: int) -> None:
        with open(paths[index], "rb") as file, suppress(SystemExit):
            exec(compile(file.read(), paths[index], "exec"), {"__name__": "__main__"})

    mapper = Sandbox(fs_readable=[*READABLE, os.path.dirname(paths[0])], init_fn=lambda: None, work_fn=work)
    clones = mapper.fork(len(paths))
    return int(Sandbox(fs_readable=READABLE).reduce(["cat"], clones).stdout.count(b'"observations"'))


compile("pass", "", "exec")
gc.freeze()
scripts, start = sys.argv[1:], time.perf_counter()
count = sum(results_of(scripts[first : first + BATCH]) for first in range(0, len(scripts), BATCH))
print(time.perf_counter() - start, count)
