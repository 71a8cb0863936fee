"""Scripts and hosts that have broken other judges, each with its right verdict."""

import copy
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import failuremap
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support import pythons
from tests.support.records import (
    EPILOGUE,
    PRELUDE,
    PUBLISHED_FILES,
    ROOT,
    misbehaving,
    numbered,
    plain,
    published,
    recorded,
    recording,
    save,
    script,
    set_source,
)
from tests.support.running import (
    WAITS_TO_BE_RELEASED,
    children,
    codes,
    eventually,
    execute,
    fmap,
    held_in,
    parent_of,
    processes_using,
    release,
    report,
    start_fmap,
    strict_json,
    verify_one,
)

ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
SET_ORDER = script("check('order', list({'alpha', 'beta', 'gamma', 'delta', 'epsilon'}), [])")


def under_ulimit(limit):
    return ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash"]


def verdicts(folder, bodies, **options):
    """For each body, the status and the codes of a record that runs it. They are verified in one batch."""
    rows = failuremap.verify(save(folder, *numbered(map(misbehaving, bodies))), **options).records
    return {body: (row.status, codes(row)) for body, row in zip(bodies, rows, strict=True)}


def only_message(row):
    (finding,) = [finding for finding in row.findings if finding.severity == "error"]
    return finding.message


@pytest.mark.slow
def test_a_starved_run_is_tried_again(tmp_path):
    """Seven busy processes share the script's core, so half a second of work takes four."""
    record = misbehaving("import time\nwhile time.process_time() < 0.5: pass")
    hogs = [subprocess.Popen([*ONE_CORE, sys.executable, "-c", "while True: pass"]) for _ in range(7)]
    try:
        status, result = report(save(tmp_path, record), "--timeout", 1, prefix=ONE_CORE)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert (status, result["records"][0]["findings"]) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "work",
    [
        "import time\nwhile time.process_time() < 0.5: pass",
        """
        import threading, time
        while time.process_time() < 0.5:
            piece = threading.Thread(target=sum, args=[range(200_000)])
            piece.start()
            piece.join()
        """,
    ],
    ids=["in one thread", "in short-lived threads"],
)
def test_runs_that_starve_each_other_do_not_time_out(tmp_path, work):
    """They share a core, so each takes four times its own work. Only the endless one is out of time."""
    healthy = misbehaving(work)
    corpus = save(tmp_path, *numbered([healthy] * 4 + [misbehaving("while True: pass")]))
    _, result = report(corpus, "--timeout", 1, "-j", 5, prefix=ONE_CORE)
    assert [codes(row) for row in result["records"]] == [set()] * 4 + [{"timeout"}]


@pytest.mark.slow
def test_a_suspension_gives_no_timeout(tmp_path, scratch_root):
    record = misbehaving(WAITS_TO_BE_RELEASED)
    with start_fmap("verify", save(tmp_path, record), "--timeout", 3, "-j", 1, "--format", "json") as process:
        eventually(lambda: held_in(scratch_root))
        time.sleep(0.05)
        frozen = [process.pid, *processes_using(scratch_root)]
        for number, pause in ((signal.SIGSTOP, 3.5), (signal.SIGCONT, 0.2)):
            for pid in frozen:
                with suppress(ProcessLookupError):  # `fmap` wakes first, and may end the run to try it again
                    os.kill(pid, number)
            time.sleep(pause)
        eventually(lambda: release(scratch_root) or process.poll() is not None)
        assert strict_json(process.stdout.read())["summary"]["verified"] == 1


NEVER_END = [
    "import time; time.sleep(600)",
    """
    import os, signal, time
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN)
    os.closerange(0, 3)
    time.sleep(600)
    """,
    "import os, signal; os.kill(os.getpid(), signal.SIGSTOP)",
    "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()",
]


def test_timeout_is_by_the_wall_clock(tmp_path, scratch_root, runner):
    before = children()
    found = verdicts(tmp_path, NEVER_END, timeout=0.4, runner=runner, jobs=len(NEVER_END))
    assert found == dict.fromkeys(NEVER_END, ("failed", {"timeout"}))
    assert processes_using(scratch_root) == list(scratch_root.iterdir()) == []
    assert children() <= before, "a zombie is left"


def test_full_pipes_do_not_deadlock(tmp_path, runner):
    source = script("import sys\nsys.stderr.write('e' * 200_000)\nprint('o' * 300_000)")
    assert verify_one(tmp_path, recorded(source), runner=runner).findings == ()


APPETITES = [
    ("while True: print('x' * 1000)", "output-limit"),
    ("import sys\nwhile True: sys.stderr.write('x' * 1000)", "output-limit"),
    ("kept = []\nwhile True: kept.append(bytes(10**7))", "memory"),
    ("kept = None\nwhile True: kept = [kept]", "memory"),
    ("import mmap\nmmap.mmap(-1, 2**31)", "memory"),
    ("import threading as t\nwhile True: t.Thread(target=t.Event().wait, daemon=True).start()", "memory"),
    ("file = open('big', 'wb')\nwhile True: file.write(bytes(10**6))", "output-limit"),
    (
        "import tempfile\nfile = tempfile.TemporaryFile()\nwhile True: file.write(bytes(10**6))",
        "output-limit",
    ),
    ("for n in range(10**6): open(str(n), 'wb').write(bytes(10**6))", "output-limit"),
    ("for n in range(10**7): open(str(n), 'w').close()", "output-limit"),
    (
        """
        import tempfile, time
        files = [tempfile.TemporaryFile() for _ in range(10)]
        for file in files: file.write(bytes(10**7))
        time.sleep(60)
        """,
        "output-limit",
    ),
    (
        "import os\nos.mkdir('d', 0o300)\nfor n in range(99): open(f'd/{n}', 'w').truncate(10**6)",
        "output-limit",
    ),
    (
        """
        import os, socket, tempfile, time
        pair = socket.socketpair()
        with tempfile.TemporaryFile() as file: socket.send_fds(pair[0], [b"x"], [file.fileno()])
        time.sleep(60)  # holding a file in a socket
        """,
        "output-limit",
    ),
    (
        """
        import ctypes, tempfile, time
        with tempfile.TemporaryFile() as file: ctypes.CDLL(None).mmap(None, 1, 1, 1, file.fileno(), None)
        time.sleep(60)  # holding a file by a mapping
        """,
        "output-limit",
    ),
]


def test_endless_appetites_are_stopped(tmp_path, scratch_root, runner):
    found = verdicts(tmp_path, dict(APPETITES), memory=96 << 20, runner=runner, jobs=3)
    assert found == {body: ("failed", {code}) for body, code in APPETITES}
    assert list(scratch_root.iterdir()) == []


def test_small_threads_are_counted(tmp_path, runner):
    body = """
        import threading
        threading.stack_size(1 << 16)
        for _ in range(3000): threading.Thread(target=threading.Event().wait, daemon=True).start()
    """
    row = verify_one(tmp_path, misbehaving(body), runner=runner)
    assert only_message(row) == "started more than 1,000 threads"


@pytest.mark.slow
def test_the_harness_stays_small(tmp_path):
    corpus = save(tmp_path, *numbered([misbehaving("while True: print('x' * 100_000)")] * 40))
    measure = (
        "import failuremap, re, sys\n"
        "assert failuremap.verify(sys.argv[1], jobs=2).summary.failed == 40\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", measure, corpus])) < 80 * 1024


def test_what_is_within_the_limits_verifies(tmp_path, runner):
    body = "print('x' * 4_000_000)\nopen('big', 'wb').write(bytes(60 << 20))\nbytes(800 << 20)"
    body += "\nimport os; os.link('big', 'again')"
    assert verify_one(tmp_path, recorded(script(body)), runner=runner).findings == ()


def test_standard_input_is_empty(tmp_path, runner):
    source = script("""
        import sys
        check("read", sys.stdin.read(), "")
        try:
            input()
        except EOFError:
            check("input", "end of file", "end of file")
    """)
    assert report(save(tmp_path, recorded(source)), "--runner", runner, input="typed\n")[0] == 0


def test_endless_recursion_is_as_under_a_plain_interpreter(tmp_path, runner):
    recursion = "def again(): again()\n"
    caught = script(recursion + "try: again()\nexcept RecursionError: check('raised', True, True)")
    assert verify_one(tmp_path, recorded(caught), runner=runner).findings == ()
    row = verify_one(tmp_path, misbehaving(recursion + "again()"), runner=runner)
    assert codes(row) == {"crash"} and "RecursionError" in only_message(row)


def test_a_segmentation_fault_is_a_crash_with_no_core(tmp_path, runner):
    fault = "import ctypes; ctypes.string_at(0)"
    row = verify_one(tmp_path, misbehaving(fault), runner=runner)
    assert (codes(row), only_message(row)) == ({"crash"}, "killed by SIGSEGV")
    (run,) = execute(["import resource; print(max(resource.getrlimit(resource.RLIMIT_CORE)))"], runner)
    assert 0 <= int(run.stdout) <= 1


def test_an_early_exit_is_a_crash(tmp_path, runner):
    record = recorded(script(), fixed=script("check('the bug', 2, 2)", failing=False))
    exits = ["import sys; sys.exit(0)", "import os; os._exit(0)", "import os; os._exit(1)"]
    early = [set_source(copy.deepcopy(record), "fixed", body) for body in exits]
    rows = failuremap.verify(save(tmp_path, *numbered([record, *early])), runner=runner).records
    assert [(row.status, codes(row)) for row in rows] == [("verified", set())] + [("failed", {"crash"})] * 3


MESSES = [
    "import builtins, json, math; builtins.len = math.sqrt = json.dumps = None",
    "open('left', 'w').write('behind')",
    "import os; os.mkdir('locked', 0o300); open('locked/x', 'w'); os.mkdir('sealed', 0)",
    "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')",
    "import os; os.unlink(__file__); os.symlink('/dev/null', __file__)",
    "import os; os.link(__file__, 'copy')",
    "open(__file__, 'a').write('\\nraise SystemExit(9)' * 1000)",
    "import os; os.set_blocking(0, False); os.set_blocking(1, False); os.umask(0o777); os.chdir('/')",
    "import fcntl; fcntl.flock(1, fcntl.LOCK_EX)",
    "import os; os.environ['LEFT'] = '1'; os.mkfifo('pipe')",
    "import signal; signal.alarm(1); signal.signal(signal.SIGINT, signal.SIG_IGN)",
]


def test_the_next_run_sees_nothing_of_the_last(runner):
    look = """
import fcntl, json, math, os, signal
print(len(json.dumps(math.sqrt(4))), os.listdir("."), os.get_blocking(0), os.get_blocking(1), os.umask(0))
fcntl.flock(open("/dev/stdout", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
print("LEFT" in os.environ, signal.alarm(0), signal.getsignal(signal.SIGINT), os.stat(__file__).st_nlink)
"""
    runs = execute([source for mess in MESSES for source in (mess, look)], runner, jobs=1)
    seen = {
        mess: (messy.exit_code, after.exit_code, after.stdout)
        for mess, messy, after in zip(MESSES, runs[::2], runs[1::2], strict=True)
    }
    assert seen == dict.fromkeys(MESSES, (0, 0, plain(look).stdout))


def test_code_under_the_main_guard_runs(tmp_path, runner):
    record = recorded(script("if __name__ == '__main__': check('guarded', 1, 1)"))
    assert record["checks"] == 2
    assert verify_one(tmp_path, record, runner=runner).findings == ()


def test_set_order_is_steady_but_flaky_under_repeat(tmp_path, runner):
    record = recorded(SET_ORDER)
    assert [verify_one(tmp_path, record, runner=runner).findings for _ in range(3)] == [()] * 3
    row = verify_one(tmp_path, record, runner=runner, repeat=5)
    assert (row.status, codes(row)) == ("failed", {"flaky"})
    assert "check 'order'" in row.findings[0].message


@pytest.mark.slow
def test_run_k_has_hash_seed_k(tmp_path):
    source = script("import os\ncheck('seed', os.environ['PYTHONHASHSEED'] == '14', False)")
    assert verify_one(tmp_path, recorded(source), repeat=14, jobs=1).findings == ()
    assert (
        "PYTHONHASHSEED=14" in verify_one(tmp_path, recorded(source), repeat=15, jobs=1).findings[0].message
    )


def test_a_random_script_is_flaky(tmp_path):
    record = recorded(script("import random\ncheck('luck', random.random(), 0)"))
    assert codes(verify_one(tmp_path, record, repeat=2)) == {"flaky", "observation"}


def test_a_mismatch_names_both_versions_of_python(tmp_path):
    newer, older = pythons.python("3.12"), pythons.python("3.11")
    record = recorded(script("check('sum', sum([0.1] * 10), 0)"), python=newer)
    record["provenance"] = {"python": "3.12.14"}
    assert verify_one(tmp_path, record, python=newer).findings == ()
    row = verify_one(tmp_path, record, python=older)
    assert (codes(row), codes(row, "warning")) == ({"observation"}, {"python-version"})
    assert all(part in row.findings[-1].message for part in ("3.12.14", "3.11.", "--python"))


@pytest.mark.parametrize(
    "acts",
    [
        [
            ("-v 500000", "bytes(600 << 20)"),
            ("-v 500000", "try: bytes(600 << 20)\nexcept Exception as error: check('big', repr(error), 0)"),
            ("-f 2000", "open('big', 'wb').write(bytes(8 << 20))"),
            ("-n 100", "files = [open(__file__) for _ in range(150)]"),
        ],
        [("-d 500000", "bytes(600 << 20)")],
        pytest.param(
            [("-t 1", "import time\nwhile time.process_time() < 1.3: pass")], marks=pytest.mark.slow
        ),
    ],
    ids=["address space and files", "data", "processor time"],
)
def test_hitting_the_users_own_limit_is_an_error(tmp_path, acts):
    corpus = save(tmp_path, *numbered([*(recorded(script(body)) for _, body in acts), published()]))
    status, result = report(corpus, prefix=under_ulimit(" ".join(dict(acts))))
    assert (status, [row["status"] for row in result["records"]]) == (3, ["error"] * len(acts) + ["verified"])
    for (limit, _), row in zip(acts, result["records"], strict=False):
        assert f"ulimit {limit[:2]}" in row["findings"][0]["message"]


def test_the_users_soft_limits_and_signals_do_not_reach_a_script(tmp_path):
    source = script("""
        import signal
        check("files", len([open(__file__) for _ in range(150)]), 150)
        check("signals", [str(signal.getsignal(n)) for n in (signal.SIGINT, signal.SIGHUP)], [])
    """)
    prefix = ["bash", "-c", "ulimit -Sn 100; trap '' INT HUP CHLD; exec \"$@\"", "bash"]
    assert report(save(tmp_path, recorded(source)), prefix=prefix)[0] == 0


def test_a_result_is_found_among_other_prints(tmp_path, runner):
    source = script("import atexit\natexit.register(print, '{\"done\": 1}')\nprint('x', end='')")
    assert verify_one(tmp_path, recorded(source), runner=runner).findings == ()


def test_a_fixed_stage_with_no_observations_never_passes(tmp_path):
    record = recorded(script(), fixed=PRELUDE + EPILOGUE)
    assert record["verification"]["fixed"]["passed"] is True
    assert "outcome" in codes(verify_one(tmp_path, record))


@pytest.mark.slow
def test_a_virtual_environments_interpreter_gives_the_same_verdicts(tmp_path, runner):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    corpus = save(tmp_path, published("FA-86501"), misbehaving("raise SystemExit"))
    _, result = report(corpus, "--python", ".venv/bin/python", "--runner", runner, cwd=tmp_path)
    assert result["records"] == report(corpus)[1]["records"]
    assert result["summary"] == {"records": 2, "verified": 1, "failed": 1, "errors": 0}


def test_workers_are_sized_from_the_cores_we_may_use():
    assert strict_json(fmap("doctor", "--format", "json", prefix=ONE_CORE).stdout)["jobs"] == 1


def test_jobs_run_at_once(tmp_path, scratch_root):
    corpus = save(
        tmp_path, *numbered([misbehaving("import os, time; os.mkdir('started'); time.sleep(60)")] * 9)
    )
    with start_fmap("verify", corpus, "-j", 4) as process:
        eventually(lambda: len(list(scratch_root.glob("*/started"))) == 4)
        servers = [pid for pid in processes_using(scratch_root) if parent_of(pid) == process.pid]
        process.terminate()
    assert len(servers) == 4


def test_the_api_works_from_several_threads(tmp_path):
    corpus = save(tmp_path, published("FA-86501"), misbehaving("import time; time.sleep(600)"))
    with ThreadPoolExecutor(4) as threads:
        reports = list(threads.map(lambda _: failuremap.verify(corpus, timeout=1), range(4)))
    assert [[codes(row) for row in result.records] for result in reports] == [[set(), {"timeout"}]] * 4


def test_a_sandbox_that_cannot_start_is_an_error(tmp_path):
    """This interpreter answers the survey, and then its servers fail."""
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho 'no such luck' >&2\nexit 1\n")
    wrapper = tmp_path / "python"
    wrapper.write_text(f'#!/bin/sh\n{sys.executable} "$@" | sed "s|{sys.executable}|{broken}|"\n')
    for program in (broken, wrapper):
        program.chmod(0o755)
    status, result = report(*PUBLISHED_FILES, "--python", wrapper)
    assert (status, result["summary"]["errors"]) == (3, 2)
    assert result["records"][0]["findings"][0]["code"] == "sandbox"
    assert "no such luck" in result["records"][0]["findings"][0]["message"]
    refusal = fmap("verify", ROOT / "records", "--python", broken)
    assert refusal.returncode == 3 and "no such luck" in refusal.stderr


def test_a_killed_server_costs_no_verdict(tmp_path, scratch_root):
    corpus = save(tmp_path, misbehaving(WAITS_TO_BE_RELEASED))
    with start_fmap("verify", corpus, "-j", 1, "--timeout", 100) as process:
        (first,) = eventually(lambda: held_in(scratch_root))
        (server,) = (pid for pid in processes_using(scratch_root) if parent_of(pid) == process.pid)
        os.kill(server, signal.SIGKILL)
        eventually(lambda: set(held_in(scratch_root)) - {first}).pop().rmdir()
        assert "1 verified" in process.stdout.read()
    assert processes_using(scratch_root) == list(scratch_root.iterdir()) == []


def test_a_server_holds_no_module_that_does_work_at_each_fork():
    (run,) = execute(["import sys; print({'logging', 'random', 'threading'} & sys.modules.keys())"], "fork")
    assert run.stdout == b"set()\n"


def test_spawn_decides_a_mismatch_under_fork(tmp_path):
    """A server has imported json already; a fresh interpreter has not."""
    source = "import sys; warm = 'json' in sys.modules\n" + script("check('warm', warm, False)")
    assert execute([source], "fork")[0].stdout.decode() != recording(source)["stdout"]
    assert verify_one(tmp_path, recorded(source)).findings == ()


def test_a_source_whose_digest_does_not_match_is_not_run(tmp_path):
    record = published()
    record["implementations"]["broken"]["source"] = "import time; time.sleep(600)"
    assert codes(verify_one(tmp_path, record, timeout=0.5)) == {"source-digest"}


def test_rows_keep_their_order(tmp_path):
    records = numbered([misbehaving("import time; time.sleep(0.5)"), *[published()] * 120])
    rows = failuremap.verify(save(tmp_path, *records), jobs=3).records
    assert [(row.id, row.status) for row in rows] == [(record["id"], "verified") for record in records]


def test_few_descriptors_only_narrow_the_pool(tmp_path):
    corpus = save(tmp_path, *numbered([published()] * 8))
    assert report(corpus, "-j", 64, "--repeat", 2, prefix=under_ulimit("-Sn 64"))[0] == 0


def test_limits_hold_while_the_reader_is_away(tmp_path, scratch_root):
    slow = misbehaving("import os, time; os.mkdir('started'); time.sleep(600)")
    rows = Verifier(RunOptions(timeout=3, jobs=4)).rows(
        failuremap.load(save(tmp_path, published("FA-86501"), slow))
    )
    assert next(rows).status == "verified"
    marker = eventually(lambda: next(scratch_root.glob("*/started"), None))
    eventually(lambda: not marker.exists())
    assert [codes(row) for row in rows] == [{"timeout"}]


def test_a_script_cannot_blame_the_disk(tmp_path):
    assert codes(verify_one(tmp_path, misbehaving("raise OSError(28, 'simulated')"))) == {"crash"}


def test_a_record_may_speak_of_memory_errors_under_a_low_limit(tmp_path):
    record = recorded(script("check('raises', 'MemoryError', 'MemoryError')"))
    assert report(save(tmp_path, record), prefix=under_ulimit("-v 500000"))[0] == 0


def test_millions_of_observations_give_a_short_account(tmp_path):
    flood = """print('{"observations": [' + '0,' * 2_000_000 + '0], "passed": false}'); raise SystemExit(1)"""
    row = verify_one(tmp_path, misbehaving(flood))
    assert (codes(row), len(row.findings)) == ({"observation"}, 51)


def test_mapping_temporary_files_is_not_taken_for_hiding_them(tmp_path):
    source = script("""
        import mmap, tempfile, time
        while time.process_time() < 0.7:
            with tempfile.TemporaryFile() as file:
                file.truncate(4096)
                mmap.mmap(file.fileno(), 0).close()
    """)
    assert verify_one(tmp_path, recorded(source)).findings == ()
