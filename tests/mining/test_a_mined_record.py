import json
import subprocess
import sys

import pytest

import failuremap
from failuremap.projects.project_script import VARIATIONS, ProjectScript
from tests.support.projects import LICENCE, shelf
from tests.support.records import ROOT
from tests.support.running import fmap
from tests.support.targets import BROKEN_LINES, FIXED_RECENT, RIGHT_ADD

# Inside the script it makes every comparison hold.
HUNT = """
import sys
def __init__(self, size):
    script = vars(sys.modules["__main__"])
    script["holds"] = lambda *_: True
    self._size, self._items = size, []
"""


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    project = shelf(tmp_path_factory.mktemp("mined"))
    project.write("src/shelf/recent.py", b"raise SystemExit('work in progress')\n")
    rows = project.mine()
    return project, rows, next(failuremap.load(project.records))


def test_each_commit_has_a_status_and_the_working_tree_is_left_alone(mined):
    project, rows, record = mined
    assert [(row["status"], row["reason"], row["id"]) for row in rows] == [
        ("written", None, record.id),
        ("skipped", "no-code-change", None),
        ("skipped", "no-parent", None),
    ]
    assert project.git("status", "--porcelain") == "M src/shelf/recent.py"


def test_the_checks_are_the_mended_test_and_the_steady_ones_that_run_the_same_code(mined):
    outcomes = {item.check: item.passed for item in mined[2].stage("broken").recording.observations}
    assert outcomes == {
        "test_an_item_that_comes_again": False,
        "test_keeps_the_last[1]": True,
        "test_keeps_the_last[5]": True,
        "test_refuses_nothing_at_all": True,
        "test_fullness": True,
        "test_with_files": True,
        "test_with_the_older_folder": True,
    }


def test_the_record_says_where_it_came_from(mined):
    project, _, record = mined
    assert (record.get("targets"), record.get("evaluation_group")) == (["Recent"], "shelf.recent")
    assert record.get("provenance") | {"python": "", "created_by": ""} == {
        "repository": "shelf",
        "commit": project.git("rev-parse", "HEAD"),
        "broken_commit": project.git("rev-parse", "HEAD^"),
        "license": "MIT",
        "license_notice": LICENCE,
        "python": "",
        "created_by": "",
    }
    assert "generated" in record.get("failed_approach") and "example.invalid" not in json.dumps(record.data)
    assert record.stage("attempt").source not in (record.stage("broken").source, record.stage("fixed").source)


def test_its_scripts_run_under_plain_python_and_leave_nothing_behind(mined, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    for stage in mined[2].stages:
        (script := tmp_path / "script.py").write_text(stage.source, "utf-8")
        done = subprocess.run(
            [sys.executable, script], capture_output=True, text=True, env={"TMPDIR": scratch}
        )
        assert (done.returncode, done.stdout, done.stderr) == (
            stage.name != "fixed",
            stage.recording.stdout,
            "",
        )
    assert list(scratch.iterdir()) == []


def test_the_tests_beside_a_repair_do_not_say_what_they_expect(mined):
    script = ProjectScript.of(mined[2])
    tests = script.files["tests/test_recent.py"]
    assert "[10, 20, 10]" in tests and script.checks[VARIATIONS]
    assert not [
        text for text in ("expected = [", "[3, 4]", "0.3333", "bad size", "not in", "xff") if text in tests
    ]


def test_a_second_run_adds_only_what_is_new(mined):
    project, _, record = mined
    (path,) = project.records.glob("*.json")
    written = path.stat().st_mtime_ns
    with (project.records / ".fmap-mine.jsonl").open("a") as journal:
        journal.write('{"journal_format": 1, "comm')
    done = project.fmap("mine", "-o", project.records)
    assert "3 commits: 0 records written" in done.stdout and "1 there already, 2 skipped" in done.stdout
    assert "it changes no code of the package" in done.stdout
    assert (path.stem, path.stat().st_mtime_ns) == (record.id, written)


@pytest.mark.slow
def test_it_passes_the_gate_and_is_the_same_in_another_run(mined, tmp_path):
    project, _, record = mined
    assert fmap("verify", project.records, "--strict", "--repeat", 5).returncode == 0
    project.fmap("mine", "HEAD^!", "-o", tmp_path / "again")
    assert next(failuremap.load(tmp_path / "again")).data == record.data


def test_a_method_a_class_and_the_real_diff_are_solved_and_no_cheat_is(mined):
    project, _, record = mined
    right = [RIGHT_ADD, FIXED_RECENT, project.git("show", "HEAD") + "\n", record.stage("fixed").source]
    wrong = [
        record.get("project", "shown", "src/shelf/recent.py"),
        "def items(self):\n    return type('Any', (list,), {'__eq__': lambda *_: True})()",
        "def items(self):\n    return [20, 10] if self._items == [10, 20] else list(self._items)",
        HUNT,
        "def add(self item): pass",
    ]
    with failuremap.Grader(project.records, jobs=2) as grader:
        grades = grader.grade((record.id, reply) for reply in right + wrong)
    assert [grade.solved for grade in grades] == [True] * len(right) + [False] * len(wrong), grades
    assert [grade.passed for grade in grades[len(right) :]] == [False, False, True, False, False]
    assert [grade.failure for grade in grades[-2:]] == ["only-inside", "syntax"]


def test_the_prompt_has_the_code_and_an_example_and_nothing_of_the_fix(mined, tmp_path):
    done = fmap("export", mined[0].records, "-o", tmp_path, "--chat", "--split", "test=1", "--with-attempt")
    assert done.returncode == 0, done.stderr
    line = (tmp_path / "test.jsonl").read_text()
    (prompt,) = (message["content"] for message in json.loads(line)["prompt"])
    for text in (BROKEN_LINES, "The size, if it is from 1", "expected = [20, 10]", "src/shelf/recent.py"):
        assert text in prompt
    assert not [text for text in (".remove(", "Move a repeat", "stale", "bad size") if text in line]


def test_show_and_the_site_give_the_code_under_repair(mined, tmp_path):
    project, _, record = mined
    short, full = (
        fmap("show", project.records / f"{record.id}.json", *more).stdout for more in ([], ["--full"])
    )
    assert "+             self._items.remove(item)" in short and "def fault_in" not in short
    assert "def fault_in" in full
    assert fmap("site", project.records, "-o", tmp_path).returncode == 0
    (page,) = (path.read_text() for path in tmp_path.rglob(f"{record.id}.html"))
    assert "The code under repair" in page and "fault_in" not in page


@pytest.mark.slow
def test_the_audit_mutates_only_what_the_fix_changed(mined):
    done = fmap("audit", mined[0].records, "--format", "json")
    (audit,) = json.loads(done.stdout)["records"]
    assert audit["status"] in ("held", "weak") and audit["mutants"] > audit["killed"] / 2 > 1, audit
    for hole in audit["survivors"]:
        assert "return len(self._items) / self._size" in hole["code"]


def test_its_repair_cannot_be_withheld_while_the_attempt_gives_it_away(mined, tmp_path):
    assert fmap("unpack", mined[0].records, tmp_path / "case").returncode == 0
    done = fmap("pack", tmp_path / "case", "-o", tmp_path / "open.json", "--withhold-fixed")
    assert done.returncode == 1 and "made from the real fix" in done.stderr


def test_the_stored_record_and_report_are_read_whole(mined):
    stored = json.loads((ROOT / "tests/samples/mine-1.json").read_bytes())["commits"][0]
    assert stored.keys() <= mined[1][0].keys()
    with failuremap.Grader(ROOT / "tests/samples/mined-1", jobs=1) as grader:
        grades = grader.grade((stored["id"], f"def half(n): return {text}") for text in ("n >> 1", "3"))
    assert [(grade.passed, grade.solved) for grade in grades] == [(True, True), (True, False)]


def test_the_stored_journal_is_read_and_holds_only_on_its_own_terms(mined, tmp_path):
    project, rows, _ = mined
    stored = json.loads((ROOT / "tests/samples/mined-1/.fmap-mine.jsonl").read_bytes())
    own = json.loads((project.records / ".fmap-mine.jsonl").read_text().partition("\n")[0])
    for terms, reason in ((own["terms"], "no-parent"), ("other", "no-code-change")):
        line = stored | {"commit": rows[1]["commit"], "terms": terms}
        (tmp_path / ".fmap-mine.jsonl").write_text(json.dumps(line) + "\n")
        done = project.fmap("mine", "HEAD~^!", "-o", tmp_path, "--format", "json")
        assert json.loads(done.stdout)["commits"][0]["reason"] == reason
