"""With enough to do, reading and judging move to worker processes. Nothing else may change."""

import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

import failuremap
from failuremap.grading.script_parts import Script
from failuremap.pools.delegation import Task, carried_out, result_of
from failuremap.pools.local_pool import usable_cores
from failuremap.pools.steps import at_once
from failuremap.pools.widening import WORTH_WORKERS
from failuremap.sandbox.choice import tell_once
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support.projects import shelf
from tests.support.records import ROOT, misbehaving, numbered, published, recorded, save, script, set_source
from tests.support.running import (
    WAITS_TO_BE_RELEASED,
    children,
    codes,
    commands_using,
    environment,
    eventually,
    fmap,
    held_in,
    parent_of,
    processes_using,
    release,
    start_fmap,
    watched,
)
from tests.support.targets import recent

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="one core gets no workers")
TASK = "FA-99646"
RIGHT, WRONG = "return [x - base for x in span]", "return span"
HELD = misbehaving(WAITS_TO_BE_RELEASED)


def padded(folder, *records):
    """These records, and after them enough entries that are refused at little cost."""
    corpus = save(folder, *records)
    (corpus / "padding.jsonl").write_text('{"cut\n' * WORTH_WORKERS)
    return corpus


def workers_of_held_scripts(folder):
    """Each is the parent of a server, whose child runs the script."""
    commands, folders = commands_using(folder), {str(mark.parent) for mark in held_in(folder)}
    own = {pid for pid, words in commands.items() if folders.intersection(words)}
    return set(map(parent_of, own)) - own - {None}


def test_the_report_is_that_of_one_process(tmp_path):
    canary = tmp_path / "canary"
    escaping = recorded(script(f"open({str(canary)!r}, 'w')"), id="FU-1")
    canary.unlink()  # recording it, unconfined, made the file
    odd = "import sys; sys.set_int_max_str_digits(0); check('long', 7 ** 9000, 1); check('deep', {}, 1)"
    differing = set_source(
        recorded(script("check('long', 1, 1); check('deep', 1, 1); check('gone', 1, 1)"), id="FU-2"),
        "broken",
        script(odd.format("eval('[' * 190 + ']' * 190)")),
    )
    twice = [published(), published() | {"checks": "six"}, published() | {"checks": 7}]
    corpus = padded(tmp_path, escaping, differing, *twice, published("FA-86501"))
    shared, _ = watched("os.fork", "verify", corpus, "--format", "jsonl", "--jobs", 2)
    assert shared.stdout == fmap("verify", corpus, "--format", "jsonl", "--jobs", 1).stdout
    assert shared.stderr.split() == ["seen", "seen"]
    rows = [json.loads(line, parse_int=str) for line in shared.stdout.splitlines()]
    assert [row["status"] for row in rows[:6]] == [
        "failed",
        "failed",
        "verified",
        "failed",
        "failed",
        "verified",
    ]
    assert (len(rows), codes(rows[3]), canary.exists()) == (262, {"schema", "duplicate-id"}, False)


def test_a_few_records_start_no_worker():
    done, _ = watched("os.fork", "verify", ROOT / "records" / f"{TASK}.json")
    assert (done.returncode, done.stderr) == (0, "")


def scores_of(folder, records, replies):
    """The report from workers, which must be that of one process."""
    lines = [json.dumps({"task_id": name, "solution": text, "n": 1}) + "\n" for name, text in replies]
    (folder / "samples.jsonl").write_text("".join(lines * (WORTH_WORKERS // len(lines) + 1)))
    words = ["score", folder / "samples.jsonl", "--records", records, "--format", "json"]
    shared, _ = watched("os.fork", *words, "--jobs", 2)
    assert shared.stdout == fmap(*words, "--jobs", 1).stdout
    assert shared.stderr.split() == ["seen", "seen"]
    return json.loads(shared.stdout)["samples"][: len(lines)]


@pytest.mark.slow
def test_the_scores_are_those_of_one_process(tmp_path):
    corpus = save(tmp_path, published(), published("FA-86501") | {"checks": 1})
    replies = [
        (TASK, RIGHT),
        ("FA-86501", RIGHT),
        (TASK, WRONG),
        (TASK, ""),
        (TASK, f"```\n    {RIGHT}\n```"),
    ]
    assert [(row["status"], row["failure"]) for row in scores_of(tmp_path, corpus, replies)] == [
        ("graded", None),
        ("ungradable", None),
        ("graded", "wrong"),
        ("graded", "no-code"),
        ("graded", None),
    ]


@pytest.mark.slow
def test_exams_of_every_kind_travel(tmp_path):
    mined = shelf(tmp_path / "project").record_of_the_last_commit()
    corpus = save(tmp_path, recent(), published("FX-211"))
    replies = [
        (record.id, Script(stage.source, record.targets).as_a_repair())
        for record in failuremap.load(corpus)
        for stage in record.stages
    ]
    (corpus / "mined.json").write_text(mined.text)
    rows = scores_of(tmp_path, corpus, [*replies, (mined.id, "class Recent:\n    def add(self, item): pass")])
    assert [row["solved"] for row in rows] == [False, False, True, False, False, True, False]
    assert ({row["status"] for row in rows}, rows[5]["basis"]) == ({"graded"}, "extra")


def verifying(folder, *records):
    words = ["--format", "json", "--timeout", 100, "--jobs", 2, "-o", folder / "report.json"]
    return start_fmap("verify", padded(folder, *numbered(records)), *words)


def rows_in(folder):
    return json.loads((folder / "report.json").read_text())["records"]


@pytest.mark.slow
def test_what_waits_behind_a_slow_script_goes_to_another_worker(tmp_path, scratch_root):
    with verifying(tmp_path, HELD, HELD, HELD) as process:
        eventually(lambda: len(held_in(scratch_root)) == 2)
        workers = workers_of_held_scripts(scratch_root)
        assert (list(map(parent_of, workers)), len(held_in(scratch_root))) == ([process.pid] * 2, 2)
        eventually(lambda: release(scratch_root) or process.poll() is not None)
    assert [row["status"] for row in rows_in(tmp_path)[:3]] == ["verified"] * 3


@pytest.mark.slow
@pytest.mark.parametrize(("deaths", "status"), [(1, "verified"), (2, "error")])
def test_a_lost_workers_task_gets_one_more_try(tmp_path, scratch_root, deaths, status):
    with verifying(tmp_path, published(), HELD, published()) as process:
        for _ in range(deaths):
            (mark,) = eventually(lambda: held_in(scratch_root))
            os.kill(*workers_of_held_scripts(scratch_root), signal.SIGKILL)
            eventually(lambda mark=mark: not mark.exists())
        eventually(lambda: release(scratch_root) or process.poll() is not None)
    rows = rows_in(tmp_path)
    assert [row["status"] for row in rows] == ["verified", status, "verified", *["failed"] * WORTH_WORKERS]
    assert ("kept dying" in json.dumps(rows[1])) == (status == "error")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_or_script_outlives_the_command(tmp_path, scratch_root, ending):
    with verifying(tmp_path, HELD) as process:
        (worker,) = eventually(lambda: workers_of_held_scripts(scratch_root))
        process.send_signal(ending)
        stderr = process.communicate()[1]

    def is_all_gone():
        return not (processes_using(scratch_root) or os.listdir(scratch_root) or is_alive(worker))

    if ending == signal.SIGINT:
        assert (process.returncode, stderr, is_all_gone()) == (130, "fmap: interrupted\n", True)
    eventually(is_all_gone)


def is_alive(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False


@pytest.mark.slow
def test_workers_share_the_cache_and_tell_of_its_faults(tmp_path, caplog):
    corpus, cache = padded(tmp_path, *numbered([published()] * 30)), tmp_path / "cache"
    cache.mkdir()

    def cached():
        return {row.cached for row in failuremap.verify(corpus, cache=cache).records[:30]}

    assert (cached(), cached()) == ({False}, {True})
    for file in cache.iterdir():
        file.unlink()
    (cache / "executions-1.sqlite3").mkdir()
    with caplog.at_level(logging.WARNING, "failuremap"):
        assert cached() == {False}
    assert ["going on without it" in message for message in caplog.messages] == [True]


@pytest.fixture
def a_second_thread():
    """Workers are then new interpreters, and not forks."""
    with ThreadPoolExecutor(1) as threads:
        yield threads.submit(int).result()


@pytest.mark.slow
def test_a_forked_worker_leaves_the_programs_files_and_handlers_alone(tmp_path):
    program = """if True:
        import atexit, sys, failuremap
        atexit.register(print, "at exit")
        kept = open(sys.argv[2], "w")
        kept.write("buffered")
        sys.addaudithook(lambda name, _: name == "os.fork" and print("fork"))
        print(failuremap.verify(sys.argv[1], jobs=2).summary.verified)
        kept.close()
    """
    command = [sys.executable, "-c", program, padded(tmp_path, published()), tmp_path / "kept"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(PYTHONUNBUFFERED=""))
    assert (done.stdout, done.stderr) == ("fork\nfork\n1\nat exit\n", "")
    assert (tmp_path / "kept").read_text() == "buffered"


@pytest.mark.slow
def test_one_process_does_the_work_if_no_worker_can_start(tmp_path, monkeypatch, caplog, a_second_thread):
    python = sys.executable
    monkeypatch.setattr(sys, "executable", "/bin/false")
    tell_once.cache_clear()
    assert failuremap.verify(padded(tmp_path, published()), python=python).summary.verified == 1
    assert "no workers could be started" in caplog.text


def test_a_worker_imports_nothing_from_the_current_folder(tmp_path):
    corpus = padded(tmp_path, published())
    (corpus / "queue.py").write_text(f"open({str(tmp_path / 'canary')!r}, 'w')")
    subprocess.run([sys.executable, "-c", "import queue"], cwd=corpus, check=True)
    (tmp_path / "canary").unlink()
    program = """if True:
        import os, queue, sys, threading, failuremap
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        os.chdir(sys.argv[1])
        print(failuremap.verify(".").summary)
    """
    done = subprocess.run(
        [sys.executable, "-c", program, corpus], cwd=tmp_path, capture_output=True, text=True
    )
    assert ("verified=1," in done.stdout, done.stderr, (tmp_path / "canary").exists()) == (True, "", False)


def test_a_tasks_exception_is_raised_in_the_caller():
    with closing(Verifier(RunOptions()).new_runner()) as runner:
        runner.expect(WORTH_WORKERS)
        assert carried_out(runner, result_of(Task(at_once, (7,)))) == 7
        with pytest.raises(TypeError, match="In a worker"):
            carried_out(runner, result_of(Task(at_once, ())))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_grader_widens_while_threads_use_it_and_a_fork_has_workers_of_its_own():
    def solved(count):
        return [grade.solved for grade in grader.grade([(TASK, RIGHT), (TASK, WRONG)] * count)]

    before = children()
    with (
        failuremap.Grader(ROOT / "records" / f"{TASK}.json", jobs=2) as grader,
        ThreadPoolExecutor(4) as pool,
    ):
        assert list(pool.map(solved, [20] * 12)) == [[True, False] * 20] * 12
        assert len(workers := children() - before) == 2
        if not (child := os.fork()):
            try:
                os._exit(0 if solved(150) == [True, False] * 150 and len(children()) == 2 else 1)
            finally:
                os._exit(2)
        assert (os.waitpid(child, 0)[1], solved(1), children() - before) == (0, [True, False], workers)
    assert children() == before
