"""However `fmap` is stopped, nothing is left; and where it cannot confine, nothing runs."""

import os
import signal

import pytest

import failuremap
from tests.support.records import ROOT, misbehaving, numbered, published, save
from tests.support.running import eventually, fmap, fmap_after, processes_using, report, start_fmap, watched

NO_LANDLOCK = {"FMAP_LANDLOCK_ABI": "0"}
STUBBORN = """
    import os, signal, time
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN)
    os.makedirs("locked/deep", 0o300)
    os.mkdir("started")
    time.sleep(600)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(tmp_path, scratch_root, runner, number):
    corpus = save(tmp_path, *numbered([misbehaving(STUBBORN)] * 60))
    earlier = tmp_path / "out" / "report.json"
    earlier.parent.mkdir()
    earlier.write_text(stored := (ROOT / "tests/samples/report-1.json").read_text())
    arguments = ["verify", corpus, "-j", 2, "--runner", runner, "--timeout", 100, "-o", earlier]
    with start_fmap(*arguments, start_new_session=True) as process:
        eventually(lambda: len(list(scratch_root.glob("*/started"))) == 2)
        assert processes_using(scratch_root)
        os.killpg(process.pid, number)
        stderr = process.stderr.read()
    if number == signal.SIGINT:
        assert (process.returncode, stderr) == (130, "fmap: interrupted\n")
        assert list(scratch_root.iterdir()) == []
    eventually(lambda: not processes_using(scratch_root) and not list(scratch_root.iterdir()))
    assert [(path.name, path.read_text()) for path in earlier.parent.iterdir()] == [("report.json", stored)]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_at_any_moment_leaves_nothing_behind(tmp_path, scratch_root, number):
    corpus = save(tmp_path, *numbered([published()] * 400))
    for rows_first in (0, 0, 1, 7, 30):
        with start_fmap("verify", corpus, "--format", "jsonl") as process:
            eventually(lambda: list(scratch_root.iterdir()))
            for _ in range(rows_first):
                process.stdout.readline()
            process.send_signal(number)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode in (130, -signal.SIGKILL)
        eventually(lambda: not processes_using(scratch_root) and not list(scratch_root.iterdir()))


def test_only_scratch_folders_are_made_in_the_temporary_folder(scratch_root):
    """Nobody would remove any other file after a kill, however briefly it was meant to exist."""
    done, opened = watched("open", "verify", ROOT / "records/FA-86501.json")
    inside = [path for path in opened if path.startswith(f"{scratch_root}/")]
    assert done.returncode == 0 and inside
    assert [path for path in inside if not path.startswith(f"{scratch_root}/fmap-")] == []


@pytest.mark.parametrize("name", ["missing", "file", ""])
def test_a_temporary_folder_that_cannot_be_used_gives_way_to_tmp(tmp_path, monkeypatch, name):
    (tmp_path / "file").touch(0o777)
    monkeypatch.setenv("TMPDIR", name and str(tmp_path / name))
    done, made = watched("os.mkdir", "verify", ROOT / "records/FA-86501.json")
    assert done.returncode == 0 and any(path.startswith("/tmp/fmap-") for path in made)


@pytest.mark.parametrize("function", ["Popen.__del__", "Condition._acquire_restore"])
def test_ctrl_c_is_heard_where_python_would_drop_or_disguise_it(tmp_path, scratch_root, function):
    preamble = f"""
        import signal, threading, time
        def begin_late(thread, begin=threading.Thread._bootstrap_inner):
            while not thread._started._cond._waiters:  # or a quick thread spares its starter the wait
                time.sleep(0.001)
            begin(thread)
        threading.Thread._bootstrap_inner = begin_late
        def interrupt(frame, event, _):
            if (event, frame.f_code.co_qualname) == ("call", {function!r}):
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)
        sys.setprofile(interrupt)
    """
    done = fmap_after(preamble, "verify", save(tmp_path, *numbered([published()] * 50)))
    assert (done.returncode, done.stderr) == (130, "fmap: interrupted\n")
    assert list(scratch_root.iterdir()) == []


def test_nothing_runs_without_landlock(tmp_path):
    canary = tmp_path / "canary"
    corpus = save(tmp_path, misbehaving(f"open({str(canary)!r}, 'w').close()"))
    done = fmap("verify", corpus, env=NO_LANDLOCK)
    assert (done.returncode, done.stdout, canary.exists()) == (3, "", False)
    assert all(part in done.stderr for part in ("Landlock", "FMAP_LANDLOCK_ABI", "--allow-unconfined"))

    status, result = report(corpus, "--allow-unconfined", env=NO_LANDLOCK)
    assert (status, canary.exists()) == (0, True)
    assert result["environment"]["isolation"] == ["seccomp", "rlimits"]
    assert result["environment"]["confined"] is False
    assert "UNCONFINED" in fmap("verify", corpus, "--allow-unconfined", env=NO_LANDLOCK).stdout


def test_allowing_less_takes_nothing_away(tmp_path):
    canary = tmp_path / "canary"
    corpus = save(tmp_path, misbehaving(f"open({str(canary)!r}, 'w').close()"))
    status, result = report(corpus, "--allow-unconfined")
    assert (status, canary.exists(), result["environment"]["confined"]) == (1, False, True)


def test_the_api_refuses_too(monkeypatch):
    monkeypatch.setenv("FMAP_LANDLOCK_ABI", "0")
    with pytest.raises(failuremap.SandboxError, match="Landlock"):
        failuremap.verify(ROOT / "records")


def test_an_unknown_architecture_runs_only_when_allowed(tmp_path, scratch_root):
    """Under `linux32` the kernel names a machine that we have no seccomp table for."""
    orphan = "import os, time\nif not os.fork(): time.sleep(600)"
    corpus = save(tmp_path, misbehaving(orphan))
    assert fmap("verify", corpus, prefix=["setarch", "linux32"]).returncode == 3
    status, result = report(corpus, "--allow-unconfined", prefix=["setarch", "linux32"])
    assert (status, result["environment"]["isolation"]) == (0, ["rlimits"])
    eventually(lambda: not processes_using(scratch_root))


def test_commands_that_run_nothing_need_no_sandbox():
    for arguments in (["show", "FA-86501"], ["list"], ["schema"]):
        assert fmap(*arguments, env=NO_LANDLOCK).returncode == 0
