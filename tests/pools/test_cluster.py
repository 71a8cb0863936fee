import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

import failuremap
from failuremap.pools.on_workers import OnWorkers
from tests.support.cluster import Cluster
from tests.support.records import ROOT, misbehaving, numbered, published, recorded, save, script, set_source
from tests.support.running import (
    WAITS_TO_BE_RELEASED,
    codes,
    eventually,
    fmap,
    held_in,
    parent_of,
    processes_using,
    report,
    start_fmap,
    watched,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two workers with a scratch folder of their own."""
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder) as cluster:
        cluster.scratch = folder
        for _ in range(2):
            cluster.add_worker(TMPDIR=str(folder))
        yield cluster


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0") as own:
        yield own


def mixed(count):
    forged = set_source(published(), "broken", published()["implementations"]["attempt"]["source"])
    return numbered(
        [published(), published("FA-86501"), forged, published() | {"checks": "six"}] * (count // 4)
    )


def running(folder, marker):
    """The pid of a server in this folder whose script has started and made the file `marker`."""
    for mark in folder.glob(f"fmap-*/{marker}"):
        with suppress(OSError, ValueError):
            return parent_of(int(mark.read_text()))
    return None


MARKS = "import os, time; open('mark', 'w').write(str(os.getpid())); time.sleep({})"


def test_the_grades_are_the_local_ones(shared, tmp_path):
    replies = ["return [x - base for x in span]", "return span", "return [span[0] - base, span[1] - base]"]
    lines = (json.dumps({"task_id": "FA-99646", "solution": reply}) + "\n" for reply in replies)
    (tmp_path / "samples.jsonl").write_text("".join(lines))
    arguments = ["score", tmp_path / "samples.jsonl", "--format", "json"]
    remote, started = watched("subprocess.Popen", *arguments, "--scheduler", shared.address)
    assert (remote.stdout, any("supervisor" in line for line in started)) == (fmap(*arguments).stdout, False)
    assert [item["passed_variants"] for item in json.loads(remote.stdout)["samples"]] == [True, False, True]


def test_an_oracle_travels_with_its_task(shared, tmp_path):
    oracle = "def valid(base, span): return True\ndef solve(base, span): return [x - base for x in span]\n"
    (tmp_path / "FA-99646.py").write_text(oracle)
    reply = "return [x - base if abs(x) < 12 else 0 for x in span]"
    (tmp_path / "samples.jsonl").write_text(json.dumps({"task_id": "FA-99646", "solution": reply}))
    arguments = [
        "score",
        "samples.jsonl",
        "--records",
        ROOT / "records",
        "--oracles",
        ".",
        "--format",
        "json",
    ]
    remote = fmap(*arguments, "--scheduler", shared.address, cwd=tmp_path).stdout
    assert (remote, json.loads(remote)["samples"][0]["basis"]) == (
        fmap(*arguments, cwd=tmp_path).stdout,
        "extra",
    )


def test_the_verdicts_are_the_local_ones(shared, tmp_path):
    odd = [
        "import os; os.abort()",
        "while True: print('x' * 9999)",
        "bytes(1 << 31)",
        "import time; time.sleep(60)",
    ]
    flaky = recorded(script("check('order', list({'a', 'b', 'c', 'd'}), [])"), id="FU-9")
    records = [misbehaving(body) | {"id": f"FU-{number}"} for number, body in enumerate(odd)]
    arguments = [save(tmp_path, *mixed(20), *records, flaky), "--timeout", "1", "--repeat", "2"]
    status, remote = report(*arguments, "--scheduler", shared.address)
    assert (status, remote) == report(*arguments)
    assert [codes(row) for row in remote["records"][-5:]] == [
        {"crash"},
        {"output-limit"},
        {"memory"},
        {"timeout"},
        {"flaky"},
    ]
    assert processes_using(shared.scratch)


def test_a_script_is_confined_on_a_worker(shared, tmp_path):
    canary = tmp_path / "canary"
    record = recorded(script(f"open({str(canary)!r}, 'w')"))
    canary.unlink()  # recording it, unconfined, made the file
    (row,) = failuremap.verify(save(tmp_path, record), scheduler=shared.address).records
    assert (codes(row), "PermissionError" in row.findings[0].message, canary.exists()) == (
        {"crash"},
        True,
        False,
    )


def test_a_cache_keeps_what_workers_ran(shared, tmp_path):
    corpus = save(tmp_path, published())
    first = failuremap.verify(corpus, scheduler=shared.address, cache=tmp_path / "cache")
    second = failuremap.verify(corpus, cache=tmp_path / "cache")
    assert [(row.status, row.cached) for row in first.records + second.records] == [
        ("verified", False),
        ("verified", True),
    ]


def test_a_worker_hands_back_the_scripts_behind_slow_ones_and_they_still_run(shared, tmp_path, monkeypatch):
    handed_back, receive = [], OnWorkers._take_in

    def counting(runner, sent):
        handed_back.extend(sent.handed_back)
        receive(runner, sent)

    monkeypatch.setattr(OnWorkers, "_take_in", counting)
    corpus = save(tmp_path, *numbered([misbehaving("import time; time.sleep(2.1)")] + [published()] * 40))
    assert failuremap.verify(corpus, scheduler=shared.address).summary.verified == 41
    assert handed_back


def test_a_lost_workers_script_runs_again_on_another(cluster, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    doomed = cluster.add_worker("--no-nanny", TMPDIR=str(first))
    records = mixed(32)
    expected = report(save(tmp_path, *records))
    records[16] = misbehaving(WAITS_TO_BE_RELEASED) | {"id": records[16]["id"]}
    words = [save(tmp_path, *records), "--format", "json", "--timeout", 60, "--scheduler", cluster.address]
    with start_fmap("verify", *words) as process:
        eventually(lambda: held_in(first))
        cluster.kill(doomed)
        eventually(lambda: not processes_using(first) and not any(first.glob("fmap-*")))
        cluster.add_worker("--no-nanny", TMPDIR=str(second))
        eventually(lambda: held_in(second))[0].rmdir()
        stdout, stderr = process.communicate()
    assert (process.returncode, json.loads(stdout), stderr) == (*expected, "")


def test_a_run_that_keeps_killing_workers_is_an_error_and_takes_no_other_along(
    cluster, tmp_path, scratch_root
):
    """No confined script can kill a worker, so the test does it whenever this one starts."""
    cluster.add_worker()
    corpus = save(tmp_path, *numbered([published(), misbehaving(MARKS.format(60)), published()]))
    with start_fmap("verify", corpus, "--format", "jsonl", "--scheduler", cluster.address) as process:
        while process.poll() is None:
            if worker := parent_of(running(scratch_root, "mark")):
                os.kill(worker, signal.SIGKILL)
                eventually(lambda: not any(scratch_root.glob("fmap-*/mark")))
            time.sleep(0.02)
        rows = list(map(json.loads, process.stdout))
    assert (process.returncode, rows[1]["status"]) == (3, "error") and "kept dying" in rows[1]["findings"][0][
        "message"
    ]
    assert rows[0]["status"] == "verified"


def only_error(corpus, address, **options):
    result = failuremap.verify(corpus, scheduler=address, **options)
    assert {row.status for row in result.records} == {"error"}
    return result.records[-1].findings[0].message


def test_a_worker_that_differs_runs_nothing(cluster, tmp_path):
    corpus = save(tmp_path, published())
    other = tmp_path / "other/failuremap"
    shutil.copytree(ROOT / "failuremap", other)
    (other / "version.py").write_text("__version__ = '99'")
    shutil.copytree(ROOT / "failuremap", lenient := tmp_path / "lenient/failuremap")
    with open(lenient / "verifying/reproduction.py", "a") as rules:
        rules.write("def reproduction(*_, **__): return []")
    (tmp_path / "none").mkdir()
    (tmp_path / "none/failuremap.py").touch()
    for env, options, words in [
        ({"FMAP_LANDLOCK_ABI": "0"}, {}, "cannot be confined"),
        ({"FMAP_LANDLOCK_ABI": "0"}, {"allow_unconfined": True}, "its confinement is seccomp"),
        ({"PYTHONPATH": str(other.parent)}, {}, "its fmap is 99"),
        ({"PYTHONPATH": str(lenient.parent)}, {}, "its code for judging is"),
        ({"PYTHONPATH": str(tmp_path / "none")}, {}, "ModuleNotFoundError"),
    ]:
        worker = cluster.add_worker("--no-nanny", **env)
        assert words in only_error(corpus, cluster.address, **options)
        cluster.kill(worker)


def test_no_worker_or_no_scheduler_is_an_error_and_no_hang(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("failuremap.pools.cluster._NO_WORKER_SECONDS", 1.5)
    corpus = save(tmp_path, *numbered([published()] * 400))
    assert "no worker" in only_error(corpus, cluster.address)
    cluster.scheduler.send_signal(signal.SIGSTOP)
    assert "no worker" in only_error(corpus, cluster.address)
    cluster.scheduler.send_signal(signal.SIGCONT)
    monkeypatch.undo()
    threading.Timer(1, cluster.kill, [cluster.scheduler]).start()
    monkeypatch.setattr("failuremap.pools.cluster._CONNECT_SECONDS", 2)
    assert cluster.address in only_error(corpus, cluster.address)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "cannot be used" in only_error(corpus, f"127.0.0.1:{closed.getsockname()[1]}")


def test_a_scheduler_that_dies_midway_gives_a_whole_report(cluster, tmp_path, scratch_root):
    cluster.add_worker("--no-nanny")
    corpus = save(tmp_path, *numbered([misbehaving(MARKS.format(1))] * 3))
    with start_fmap("verify", corpus, "--format", "json", "--scheduler", cluster.address) as process:
        eventually(lambda: running(scratch_root, "mark"))
        cluster.kill(cluster.scheduler)
        stdout, stderr = process.communicate(timeout=100)
    assert (process.returncode, json.loads(stdout)["summary"]["records"], stderr) == (3, 3, "")


def test_ctrl_c_ends_the_client(shared, tmp_path):
    with start_fmap(
        "verify", save(tmp_path, misbehaving(MARKS.format(2))), "--scheduler", shared.address
    ) as process:
        eventually(lambda: running(shared.scratch, "mark"))
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("fmap: interrupted\n", 130)


def test_a_bad_address_or_a_missing_extra_exits_2():
    for address in ("nonsense", "smtp://127.0.0.1:1", ""):
        assert fmap("verify", "records", "--scheduler", address).returncode == 2
    program = "import sys; sys.modules['distributed'] = None; from failuremap.cli.main import main; main()"
    command = [sys.executable, "-c", program, "verify", "--examples", "--scheduler", "127.0.0.1:1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "[dask]" in done.stderr) == (2, True)
