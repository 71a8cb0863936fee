import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from failuremap.mining.learning import learnt
from failuremap.pools import steps
from failuremap.pools.local_pool import LocalPool
from failuremap.projects.project_script import ProjectScript
from failuremap.sandbox.choice import prepare
from failuremap.sandbox.options import Runner, RunOptions

TESTS = """
import threading
def test_computes():
    while True: pass
def test_waits():
    threading.Event().wait()
"""


@pytest.fixture
def a_third_of_a_core():
    with ExitStack() as stack:
        cores = os.sched_getaffinity(0)
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, [min(cores)])
        for _ in range(2):
            command = [sys.executable, "-c", "while True: pass"]
            stack.callback(stack.enter_context(subprocess.Popen(command, start_new_session=True)).kill)
        yield


@pytest.mark.slow
def test_a_hang_that_is_short_of_processor_time_is_not_taken_for_a_wait(a_third_of_a_core):
    script, ranks = ProjectScript({"test_a.py": TESTS}, ("",), (), {}), {"test_computes": 0, "test_waits": 0}
    with LocalPool(prepare(RunOptions(timeout=300))) as pool:
        lessons = steps.run(pool, learnt(script, ["test_a.py"], ranks, [], Runner.FORK))
    assert {case.definition: (case.error, case.waits) for case in lessons.cases.values()} == {
        "test_computes": ("Overdue", False),
        "test_waits": ("Overdue", True),
    }
