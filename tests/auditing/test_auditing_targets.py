"""The audit, the hidden tests and the other commands, for targets that are not one function."""

import json
import subprocess
import sys

import pytest

import failuremap
from tests.support.records import plain, save
from tests.support.repairs import script_of
from tests.support.running import fmap, strict_json
from tests.support.targets import CHECKED, FIXED_CODEC, FIXED_RECENT, RIGHT_ADD, USES, codec, recent

VALID = "def valid(name, *arguments):\n    return all(type(item) is int for item in arguments)\n"
NEVER_FORGETS = RIGHT_ADD.rpartition("    del")[0]


def audited(path, *options):
    done = fmap("audit", path, "--format", "json", *options)
    assert done.stderr == ""
    return strict_json(done.stdout)["records"][0]


def test_a_hole_in_a_class_is_proved_by_a_sequence_of_uses(tmp_path):
    audit = audited(save(tmp_path, recent()))
    assert audit["status"] == "weak", audit
    for hole in audit["survivors"]:
        assert "if size < 1:" in hole["code"] and "Recent(" in hole["call"]
        closed = USES + "\n    " + hole["check"].replace("\n", "\n    ")
        runs = [(hole["code"], USES), (hole["code"], closed), (FIXED_RECENT, closed)]
        assert [plain(script_of(code, checks, CHECKED)).returncode for code, checks in runs] == [0, 1, 0]


def test_with_valid_each_hidden_sequence_must_pass(tmp_path):
    with failuremap.Grader(save(tmp_path, recent(oracle=VALID)), jobs=1) as grader:
        right, wrong = grader.grade([("FT-1", RIGHT_ADD), ("FT-1", NEVER_FORGETS)])
    assert (right.solved, right.basis, wrong.passed, wrong.solved) == (True, "extra", True, False)
    assert "a hidden test fails: " in wrong.reason and "Recent(" in wrong.reason


def test_a_hidden_sequence_asks_for_no_order_and_no_result_that_the_checks_ignore(tmp_path):
    checks = USES.replace("recent.items() == EXPECTED, True", "sorted(recent.items()), [1, 3]")
    checks = checks.replace("[1, 2, 1]", "[1, 2, 1, 3]").replace("Recent(3)", "Recent(2)")
    reply = f"{RIGHT_ADD}    return self\ndef items(self): return tuple(reversed(self._items))"
    with failuremap.Grader(save(tmp_path, recent(checks=checks, oracle=VALID)), jobs=1) as grader:
        (grade,) = grader.grade([("FT-1", reply)])
    assert (grade.solved, grade.basis) == (True, "extra"), grade.reason


@pytest.mark.slow
def test_an_oracle_gives_the_reference_and_is_withheld_with_it(tmp_path):
    path = save(tmp_path, recent(oracle=f"{VALID}\n{FIXED_RECENT}"))
    assert fmap("unpack", path, tmp_path / "case").returncode == 0
    done = fmap("pack", tmp_path / "case", "-o", tmp_path / "open.json", "--withhold-fixed")
    assert done.returncode == 0 and ".remove(" not in (tmp_path / "open.json").read_text(), done.stderr
    (oracles := tmp_path / "oracles").mkdir()
    (oracles / "FT-1.py").write_text(f"{VALID}\n{FIXED_RECENT}")
    audit = audited(tmp_path / "open.json", "--oracles", oracles)
    assert (audit["status"], audit["reference"], audit["has_valid"]) == ("weak", "oracle", True)


def test_an_exported_task_runs_as_human_eval_runs_it(tmp_path):
    done = fmap(
        "export", save(tmp_path, codec(family="codec")), "-o", tmp_path / "tasks", "--split", "test=1"
    )
    assert done.returncode == 0, done.stderr
    task = json.loads((tmp_path / "tasks/test.jsonl").read_text())
    assert "Write encode and decode so that they keep" in task["prompt"] and "100%20" not in task["prompt"]
    programs = (
        f"{task['prompt']}{completion}\n{task['test']}\ncheck({task['entry_point']})"
        for completion in ("", FIXED_CODEC[FIXED_CODEC.index("def decode") :])
    )
    runs = (subprocess.run([sys.executable, "-c", text], capture_output=True) for text in programs)
    assert [run.returncode for run in runs] == [1, 0]
