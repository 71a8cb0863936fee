"""A `Grader` in a program that has threads, forks, pickles and forgets."""

import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import failuremap
from tests.support.records import ROOT
from tests.support.repairs import RIGHT
from tests.support.running import WAITS_TO_BE_RELEASED, commands_using, eventually, processes_using

TASK, RECORD = "FA-99646", ROOT / "records/FA-99646.json"
BATCH = [(TASK, RIGHT[TASK]), (TASK, "return span")]


def passes(grades):
    return [grade.passed for grade in grades]


def test_threads_share_warm_servers_and_no_two_sides_do(scratch_root):
    def servers():
        return {tuple(words[-5:-3]) for words in commands_using(scratch_root).values()}

    with failuremap.Grader(RECORD, jobs=1, variants=False) as grader, ThreadPoolExecutor(3) as threads:
        grader.grade(BATCH)
        warm = servers()
        batches = list(threads.map(grader.grade, [BATCH * 3] * 4))
        assert warm == servers()
        guests = sorted(guest.rpartition(":")[2] for guest, _ in warm)
        assert guests == ["", "InsideRun", "RepairSide", "ScriptSide"]
        with pytest.raises(failuremap.InputError, match="FA-0"):
            grader.grade([("FA-0", "")])
    assert list(map(passes, batches)) == [[True, False] * 3] * 4
    assert processes_using(scratch_root) == []
    assert grader.grade([(*BATCH[0], {"model": "m"})])[0].fields == {"model": "m"}
    del grader
    gc.collect()
    assert processes_using(scratch_root) == list(scratch_root.iterdir()) == []


def test_a_slow_reply_holds_up_no_other_caller(scratch_root):
    waiting = f"{WAITS_TO_BE_RELEASED}\n1 / 0\n"
    with failuremap.Grader(RECORD, jobs=2, timeout=100) as grader, ThreadPoolExecutor(1) as threads:
        slow = threads.submit(grader.grade, [(TASK, waiting + RIGHT[TASK])])
        eventually(lambda: list(scratch_root.glob("*/held")))
        assert (passes(grader.grade(BATCH)), slow.done()) == ([True, False], False)
        eventually(lambda: [*map(os.rmdir, scratch_root.glob("*/held"))] == [] and slow.done())


def test_a_warm_grader_can_be_pickled():
    with failuremap.Grader(RECORD, variants=False) as grader:
        grades = grader.grade(BATCH)
        with pickle.loads(pickle.dumps(grader)) as copy:
            assert copy.grade(BATCH) == grades == pickle.loads(pickle.dumps(grades))


def test_a_warm_and_busy_grader_works_on_both_sides_of_a_fork(scratch_root):
    program = f"""if True:
        import os, sys, threading, time, failuremap
        grader, batch = failuremap.Grader({str(RECORD)!r}), {BATCH!r}
        def report():
            os.write(1, b"%a\\n" % [grade.passed_variants for grade in grader.grade(batch)])
        report()
        slow = [({TASK!r}, "import time; time.sleep(0.2)\\ndef solve(*a): pass")]
        threading.Thread(target=grader.grade, args=[slow]).start()
        time.sleep(0.1)
        if not os.fork():
            report()
            sys.exit()
        os.wait()
        report()
    """
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", program], capture_output=True, timeout=100)
    assert (done.stdout, done.stderr) == (b"[True, False]\n" * 3, b"")
    assert processes_using(scratch_root) == list(scratch_root.iterdir()) == []
