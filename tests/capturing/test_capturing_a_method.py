"""`fmap capture` and `fmap new` for `Class.method`."""

import json
import sys

import failuremap
from tests.support.running import fmap
from tests.support.targets import FIXED_RECENT, RECENT, RIGHT_ADD

TESTS = """\
import os
from shelf import Recent

class Own: pass

def test_again():
    recent = Recent(3)
    for item in ["a", "b", "a"]:
        recent.add(item)
    assert recent.items() == ["b", "a"] and len(recent) == 2

def test_unhashable():
    try:
        Recent(1).add()
    except TypeError:
        pass

def test_other_method(): assert Recent(2).items() == []
def test_own_class(): Recent(2).add(Own())
def test_secret(): Recent(2).add(os.environ["API_TOKEN"].encode())

for name, test in list(globals().items()):
    if name.startswith("test"): test()
"""
OTHER_ATTRIBUTES = FIXED_RECENT.replace("self._items", "self._kept").replace("_size", "_most")


def test_the_checks_make_each_object_as_its_test_did(tmp_path):
    helper = "def checked(size):\n    return size\n\n\ndef unused(): pass\n\n\n"
    for name, text in {"shelf.py": helper + FIXED_RECENT, "old.py": helper + RECENT, "run.py": TESTS}.items():
        (tmp_path / name).write_text(text)
    secret = {"API_TOKEN": "correct-horse-battery"}
    done = fmap(
        "capture",
        "shelf:Recent.add",
        "-o",
        "calls.jsonl",
        "--",
        sys.executable,
        "run.py",
        cwd=tmp_path,
        env=secret,
    )
    assert done.returncode == 0, done.stderr
    assert "test_own_class: an argument is a Own that cannot be written" in done.stderr
    assert "API_TOKEN" in done.stderr and "horse" not in (tmp_path / "calls.jsonl").read_text()
    sources = ("--broken", "old.py", "--fixed", "shelf.py", "--calls", "calls.jsonl")
    done = fmap("new", "case", "--id", "FX-1", "--function", "Recent.add", *sources, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    checks = (tmp_path / "case/checks.py").read_text()
    assert "lambda: [it := Recent(3), it.add('a'), it.add('b'), it.add('a'), it.items()][-1]" in checks
    assert "raises(TypeError)" in checks and "test_other_method" not in checks
    done = fmap("pack", "case", "-o", "record.json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    record = json.loads((tmp_path / "record.json").read_text())
    assert record["targets"] == ["Recent"] and "unused" not in record["implementations"]["broken"]["source"]
    with failuremap.Grader(tmp_path / "record.json", jobs=1, variants=False) as grader:
        grades = grader.grade(("FX-1", reply) for reply in (RECENT, RIGHT_ADD, OTHER_ATTRIBUTES))
    assert [grade.solved for grade in grades] == [False, True, True], grades
