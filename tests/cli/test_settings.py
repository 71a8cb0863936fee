import json
import shutil

import junitparser
import pytest

import failuremap
from tests.support.git import Checkout
from tests.support.records import ROOT, misbehaving, published
from tests.support.running import codes

GOOD, FAULTY = published(), published() | {"id": "FA-2", "checks": 99}
SAMPLE = (ROOT / "tests/samples/settings-1.toml").read_text()


@pytest.fixture
def repo(tmp_path):
    checkout = Checkout.new(tmp_path / "repo")
    checkout.write("corpus/good.json", GOOD)
    return checkout


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fmap.toml", SAMPLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("pyproject.toml", ("[tool.fmap]\n" + SAMPLE.replace("\n[", "\n[tool.fmap.")).encode("utf-16")),
    ],
)
def test_the_stored_sample_is_found_from_below_and_flags_win(repo, name, content):
    repo.write(name, content)
    repo.write("deep/pyproject.toml", b"not TOML, and not ours")
    done = repo.fmap("verify", "--repeat", "1", "--no-strict", cwd=repo.root / "deep")
    used = "paths = ../corpus, timeout = 30, memory = 2 GiB, known_failures (1)"
    assert (done.returncode, done.stderr) == (0, f"fmap: settings from ../{name}: {used}\n")
    assert "1 verified" in done.stdout


def test_settings_reach_the_run_and_other_commands_but_not_the_api(repo, monkeypatch):
    path = repo.write("corpus/good.json", misbehaving("import time; time.sleep(0.3)") | {"id": "FA-1"})
    repo.write("fmap.toml", b'paths = "corpus"\ntimeout = 0.1')
    assert "timeout" in repo.fmap("verify").stdout
    assert repo.fmap("verify", "--no-settings", "corpus").returncode == 0
    assert "FA-1" in repo.fmap("list").stdout and repo.fmap("show", "FA-1").returncode == 0
    assert [repo.fmap("export", "-o", "out", *flag).returncode for flag in ([], ["--no-settings"])] == [0, 2]
    monkeypatch.chdir(repo.root)
    assert failuremap.verify(path).summary.verified == 1


def test_settings_above_the_repository_are_not_read(repo, tmp_path):
    (tmp_path / "fmap.toml").write_text("wrong = 1")
    assert (repo.fmap("list", cwd=tmp_path).returncode, repo.fmap("list").returncode) == (2, 0)
    (repo.root / "fmap.toml").symlink_to("../fmap.toml")
    assert "out of the repository" in repo.fmap("list").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(
            (f'{key} = "x"', f"unknown key '{key}'")
            for key in ("python", "cache", "scheduler", "allow_unconfined")
        ),
        *((f'paths = ["{path}"]', "stays in the repository") for path in ("..", "/etc", "door", "a/../../b")),
        ("timeout = 121", "at most 120"),
        ("timeout = nan", "at most 120"),
        ('memory = "5G"', "4 GiB"),
        ("repeat = true", "1 to 20"),
        ("settings_format = 2", "reads only 1"),
        ("\nstrict = ", "line 2"),
        (
            '[known_failures]\nFA-1 = {code = "sandbox", reason = "r"}',
            "known_failures: FA-1: expected the code",
        ),
        ('[known_failures]\nFA-1 = {code = "crash"}', "'reason' is missing"),
        ('[retired]\n"\\u001b[2J" = "r"', "\\x1b[2J"),
        pytest.param("a" + ".a" * 100_000 + " = 1", "dots", id="a key of many parts"),
    ],
)
def test_bad_settings_exit_2_and_are_named(repo, tmp_path, text, words):
    (repo.root / "door").symlink_to(tmp_path)
    repo.write("fmap.toml", text.encode())
    done = repo.fmap("verify", "corpus")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("fmap: fmap.toml") and words in done.stderr


@pytest.mark.parametrize(
    ("entry", "status", "summary", "result"),
    [
        ('FA-2 = {code = "inconsistent"', 0, "1 failed (1 known)", [[], ["Skipped"]]),
        ('FA-2 = {code = ["crash", "stdout"]', 1, "1 failed, ", [[], ["Failure"]]),
        (
            'FA-2 = {code = "inconsistent", reason = "r"}\nFA-99646 = {code = "crash"',
            1,
            "1 listed as known but verified",
            [["Failure"], ["Skipped"]],
        ),
    ],
)
def test_only_a_failure_as_listed_is_excused(repo, entry, status, summary, result):
    repo.write("corpus/z.json", FAULTY)
    repo.write(
        "fmap.toml", f'paths = ["corpus"]\n[known_failures]\n{entry}, reason = "our reason"}}'.encode()
    )
    done = repo.fmap("verify")
    assert done.returncode == status
    assert all(words in done.stdout for words in (summary, "failed   FA-2", "our reason"))
    (suite,) = junitparser.JUnitXml.fromstring(repo.fmap("verify", "--format", "junit").stdout.encode())
    assert [[type(item).__name__ for item in case.result] for case in suite] == result
    assert suite.failures == status


def test_a_known_failure_that_verifies_is_a_finding(repo):
    repo.write("fmap.toml", b'paths = ["corpus"]\nknown_failures.FA-99646 = {code = "crash", reason = "r"}')
    (row,) = json.loads(repo.fmap("verify", "--format", "json").stdout)["records"]
    assert codes(row, "warning") == {"known-failure"}


def test_the_report_counts_known_failures_and_the_gate_ignores_them(repo):
    repo.write(
        "fmap.toml", b'paths = ["corpus"]\nknown_failures.FA-2 = {code = "inconsistent", reason = "r"}'
    )
    repo.commit()
    repo.write("corpus/z.json", FAULTY)
    report = json.loads(repo.fmap("verify", "--format", "json").stdout)
    assert (report["summary"]["known_failures"], report["records"][1]["known_failure"]) == (1, "r")
    assert repo.gate() == [("FA-2", {"inconsistent"})]


def test_the_gate_takes_its_settings_from_the_base(repo):
    repo.write("fmap.toml", b'paths = ["corpus"]\nstrict = true')
    repo.commit()
    repo.write("fmap.toml", b'paths = ["elsewhere"]\nstrict = false')
    repo.write("corpus/new.json", GOOD | {"id": "FA-1", "digest_scheme": "mine"})
    status, report = repo.gate_report("--repeat", "1")
    assert (status, codes(report["records"][0], "warning")) == (1, {"case-digest"})
    assert repo.gate("--no-settings", "corpus") == [("FA-1", set())]


def test_a_retired_id_may_go_and_cannot_come_back(repo):
    repo.commit()
    shutil.rmtree(repo.root / "corpus")
    assert repo.gate("corpus") == [("FA-99646", {"removed"})]
    repo.write("fmap.toml", b'retired.FA-99646 = "superseded"')
    done = repo.fmap("gate", "--base", "main", "corpus")
    assert (done.returncode, "FA-99646  corpus/good.json  retired: superseded" in done.stdout) == (0, True)
    assert "retired: superseded" in repo.fmap("gate", "--base=main", "corpus", "--format=json").stderr
    assert "retired: superseded" in repo.fmap("new", "case", "--id", "FA-99646").stderr
    repo.commit()
    repo.write("fmap.toml", b"")
    repo.write("corpus/good.json", GOOD)
    assert repo.gate("corpus") == [("FA-99646", {"duplicate-id"})]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "body", "code"),
    [
        ("repeat = 6", "import os\nif os.environ['PYTHONHASHSEED'] == '5': print('late')", "flaky"),
        ("strict = true", "import os, sys\nprint(os.urandom(8).hex(), file=sys.stderr)", "stderr"),
    ],
)
def test_no_command_passes_a_record_that_verify_fails(repo, setting, body, code):
    repo.fmap("new", "case", "--id", "FX-1")
    checks = repo.root / "case/checks.py"
    checks.write_text(f"{body}\n{checks.read_text()}")
    commands = [
        ["pack", "case", "-o", "a.json"],
        ["verify", "a.json"],
        ["export", "a.json", "--gradable", "-o", "tasks", "--split", "a=1"],
    ]
    assert [repo.fmap(*words).returncode for words in commands] == [0, 0, 0]
    repo.write("fmap.toml", setting.encode())
    done = [repo.fmap(*words) for words in commands]
    assert [(item.returncode, code in item.stdout + item.stderr) for item in done] == [(1, True)] * 3
