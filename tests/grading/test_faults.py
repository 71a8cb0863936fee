"""No reply gains by provoking a fault of the machine, and none loses by meeting one."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import failuremap
from failuremap.pools.delegation import Task
from failuremap.pools.dispatcher import Dispatcher
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support.records import ROOT
from tests.support.repairs import RIGHT
from tests.support.running import WAITS_TO_BE_RELEASED, commands_using, eventually, fmap, parent_of

TASK, RECORD = "FA-99646", ROOT / "records/FA-99646.json"
# Under a user's own limit on the stack, this signal looks like that limit, which is no verdict.
SMALL_STACK = ["prlimit", "--stack=4194304"]
PROVOKING = "import os, signal\ndef solve(base, span):\n    os.kill(os.getpid(), signal.SIGSEGV)\n"


def printed_by(program, prefix=()):
    names = f"import json, failuremap\nTASK, RECORD, RIGHT = {(TASK, str(RECORD), RIGHT[TASK])!r}\n"
    command = [*prefix, sys.executable, "-c", f"{names}if True:{program}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def test_a_reply_that_provokes_a_fault_scores_0():
    program = f"""
        from failuremap.grading import repair_grading
        the_rule = repair_grading._graded_with_witnesses
        with failuremap.Reward(RECORD, partial=True, variants=False) as reward:
            for repair_grading._graded_with_witnesses in (repair_grading._graded, the_rule):
                print(json.dumps(reward(completions=[{PROVOKING!r}, RIGHT], task_id=[TASK] * 2)))
    """
    without_the_rule, with_it = printed_by(program, SMALL_STACK)
    assert (without_the_rule, with_it) == ([None, 1.0], [0.0, 1.0])


@pytest.mark.slow
def test_score_and_try_call_a_provoked_fault_a_crash(tmp_path):
    (tmp_path / "repair.py").write_text(PROVOKING)
    (tmp_path / "samples.jsonl").write_text(json.dumps({"task_id": TASK, "solution": PROVOKING}))
    done = fmap("score", tmp_path / "samples.jsonl", "--no-variants", "--format", "json", prefix=SMALL_STACK)
    (sample,) = json.loads(done.stdout)["samples"]
    assert (done.returncode, sample["status"], sample["failure"]) == (0, "graded", "crash")
    assert "own stages" in sample["reason"] and "ulimit" in sample["reason"] not in sample["feedback"]
    assert fmap("try", TASK, tmp_path / "repair.py", prefix=SMALL_STACK).returncode == 1


def test_a_machine_that_runs_nothing_blames_no_reply():
    program = """
        import os, resource
        reward = failuremap.Reward(RECORD, variants=False)
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        for most_files in (usual[0], len(os.listdir("/proc/self/fd")) + 3, usual[0]):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, usual[1]))
            rewards = reward(completions=[RIGHT, "return span"], task_id=[TASK] * 2)
            for_verl = reward.compute_score("any", RIGHT, TASK)
            print(json.dumps([*rewards, for_verl["score"], for_verl["status"]]))
            reward.close()
    """
    working = [1.0, 0.0, 1.0, "graded"]
    assert printed_by(program) == [working, [None, None, 0.0, "error"], working]


def test_a_reply_that_meets_a_passing_fault_is_tried_again(scratch_root):
    killed = []

    def kill_two_servers_then_let_it_run():
        for mark in scratch_root.glob("*/held"):
            if len(killed) < 2 and mark not in killed:
                killed.append(mark)
                for pid, words in commands_using(scratch_root).items():
                    if str(mark.parent) in words and parent_of(pid) == os.getpid():
                        os.kill(pid, signal.SIGKILL)
            elif mark not in killed:
                mark.rmdir()
        return grading.done()

    with failuremap.Grader(RECORD, variants=False, timeout=100) as grader, ThreadPoolExecutor(1) as threads:
        grading = threads.submit(grader.grade, [(TASK, f"{WAITS_TO_BE_RELEASED}\n{RIGHT[TASK]}")])
        eventually(kill_two_servers_then_let_it_run)
    assert (len(killed), grading.result()[0].passed) == (2, True)


def test_steps_that_are_to_run_alone_have_nothing_beside_them():
    events = []

    def steps(name):
        events.append(name)
        yield [Job(b"import time; time.sleep(0.05)")]
        events.append(name)

    def tasks(names):
        return [Task(steps, (name,)) for name in names]

    with closing(Dispatcher(Verifier(RunOptions(jobs=2)).new_runner())) as dispatcher:
        futures = dispatcher.submit(tasks("ab"))
        eventually(lambda: events)
        futures += dispatcher.submit(tasks("XY"), alone=True) + dispatcher.submit(tasks("cd"))
        for future in futures:
            future.result(100)
    before, _, after = "".join(events).partition("XXYY")
    assert (sorted(before), sorted(after)) == (list("aabb"), list("ccdd"))
    assert before[0] != before[1]
