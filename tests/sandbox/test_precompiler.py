import os
import signal
from pathlib import Path

import pytest

from failuremap.pools.local_pool import LocalPool
from failuremap.sandbox.choice import prepare
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import RunOptions
from tests.support.running import commands_using, eventually, parent_of, processes_using


def compiler_in(scratch_root):
    for pid, words in commands_using(scratch_root).items():
        if "compile" in words and parent_of(pid) != os.getpid():
            return pid
    return None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_compiler_is_confined_and_its_loss_changes_no_execution(scratch_root, number):
    done = []
    with LocalPool(prepare(RunOptions())) as pool:
        for _ in range(100):
            pool.submit(Job(b"print('first')"), done.append)
        compiler = eventually(lambda: compiler_in(scratch_root))
        eventually(lambda: "Seccomp:\t2" in Path(f"/proc/{compiler}/status").read_text())
        os.kill(compiler, number)
        for index in range(200):
            pool.submit(Job(b"print(%d)" % index), lambda run, index=index: done.append((index, run.stdout)))
        while len(done) < 300:
            pool.wait()
    assert {item for item in done if isinstance(item, tuple)} == {(n, b"%d\n" % n) for n in range(200)}
    assert processes_using(scratch_root) == list(scratch_root.iterdir()) == []
