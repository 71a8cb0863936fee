"""What a record's own stages decide about how its repairs are graded."""

import json

import pytest

from tests.support.records import save
from tests.support.repairs import FORGERY, case, graded, outcome
from tests.support.running import fmap

DOUBLES = "check('a', solve(N), 2 * N)"
BROKEN, FIXED = "def solve(x): return 0", "def solve(x): return 2 * x"
FAULTY = case("FT-1", "check('a', solve(N), 7 if N == 3 else 2 * N)", broken=BROKEN, fixed=FIXED, family="f")
UNGRADABLE = case("FT-2", "check('a', solve(memoryview(b'a')), 1)", family="g")


def test_a_variant_that_fixed_fails_is_named_and_held_against_no_repair(tmp_path):
    (tmp_path / "s.jsonl").write_text(json.dumps({"task_id": "FT-1", "solution": FIXED}))
    command = ("score", tmp_path / "s.jsonl", "--records", save(tmp_path, FAULTY))
    result = json.loads(fmap(*command, "--format", "json").stdout)
    assert result["samples"][0]["passed_variants"] is True
    assert result["summary"]["faulty_variants"] == [
        {"task_id": "FT-1", "n": 3, "reason": "fixed fails the check 'a'", "counts": False}
    ]
    assert "FT-1 has a faulty variant: with N = 3" in fmap(*command).stdout


@pytest.mark.parametrize(
    ("record", "warning"), [(FAULTY, "with N = 3, fixed fails"), (UNGRADABLE, "ungradable (warning)")]
)
def test_pack_warns(tmp_path, record, warning):
    fmap("unpack", save(tmp_path, record), tmp_path / "case")
    done = fmap("pack", tmp_path / "case", "-o", tmp_path / "out.json")
    assert (done.returncode, warning in done.stderr) == (0, True), done.stderr


def test_export_leaves_out_the_ungradable_only_if_asked(tmp_path):
    def exported(*words):
        done = fmap(
            "export", save(tmp_path, FAULTY, UNGRADABLE), "-o", tmp_path / "t", "--split", "a=1", *words
        )
        tasks = [json.loads(line)["task_id"] for line in (tmp_path / "t/a.jsonl").read_text().splitlines()]
        return done.returncode, tasks, "left out FT-2" in done.stderr

    assert (exported(), exported("--gradable")) == ((0, ["FT-1", "FT-2"], False), (0, ["FT-1"], True))


HANGING = "def solve(x):\n    while x == 2: pass\n    return {}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "stages",
    [
        {"broken": HANGING.format(0)},
        {"broken": HANGING.format(0), "fixed": FIXED},
        {"broken": BROKEN, "fixed": HANGING.format("2 * x")},
    ],
    ids=["broken", "broken beside fixed", "fixed"],
)
def test_a_stage_that_hangs_costs_neither_the_record_nor_the_variant(tmp_path, stages):
    replies = (FIXED, "def solve(x): return 0 if x == 2 else 2 * x")
    grades = graded(tmp_path, case("FT-1", DOUBLES, **stages), *replies, timeout=1)
    assert [(*outcome(grade), grade.fresh) for grade in grades] == [(True, True, True), (True, False, True)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("checks", "status"),
    [
        (f"while N == 2 and solve(N) != 4: pass\n{DOUBLES}", "graded"),
        (f"{DOUBLES}\nwhile N == 2: pass", "ungradable"),
    ],
    ids=["for the right answer", "whatever the answer"],
)
def test_a_script_that_waits_for_ever(tmp_path, checks, status):
    (grade,) = graded(tmp_path, case("FT-1", checks, broken=BROKEN), FIXED, timeout=0.7)
    assert (grade.status, grade.passed_variants) == (status, status == "graded")


@pytest.mark.slow
def test_the_time_that_a_script_takes_is_not_charged_twice_to_the_repair(tmp_path):
    record = case("FT-1", f"import time; time.sleep(0.6)\n{DOUBLES}", broken=BROKEN)
    (grade,) = graded(tmp_path, record, f"import time; time.sleep(0.6)\n{FIXED}", timeout=2, variants=False)
    assert outcome(grade) == (True, None)


@pytest.mark.slow
def test_a_stage_that_is_too_slow_apart_makes_the_record_ungradable(tmp_path):
    slow = "def solve(x):\n    while 'check' not in vars(__import__('__main__')): pass\n    return 2 * x"
    (grade,) = graded(
        tmp_path, case("FT-1", DOUBLES, broken=BROKEN, fixed=slow), FIXED, timeout=0.5, variants=False
    )
    assert (grade.status, "timeout" in grade.reason) == ("ungradable", True)


def test_state_that_is_only_the_bug_does_not_lift_the_guard(tmp_path):
    broken = "def solve(x, seen=[]):\n    seen.append(x)\n    return sum(seen)"
    record = case(
        "FT-1", "check('a', [solve(1), solve(2)], [1, 2])", broken=broken, fixed="def solve(x): return x"
    )
    (grade,) = graded(tmp_path, record, "left = [2, 1]\ndef solve(x): return left.pop()")
    assert (*outcome(grade), grade.fresh) == (True, False, True)


def test_a_repair_cannot_pass_by_leaving_nothing_to_check(tmp_path):
    checks = "for i, x in enumerate(solve(N + 1)): check('item', x, i)"
    record = case(
        "FT-1", checks, broken="def solve(n): return [9] * n", fixed="def solve(n): return range(n)"
    )
    grades = graded(tmp_path, record, "return [0]", "return [0, 1]", "return list(range(n))")
    assert list(map(outcome, grades)) == [(False, False), (True, False), (True, True)]


def test_a_record_whose_checks_are_all_unseen_apart_is_ungradable(tmp_path):
    before = "def note(seen=[]):\n    seen.append(0)\n    return seen"
    stages = {"broken": "def solve(): pass", "fixed": "def solve(): note()"}
    (grade,) = graded(
        tmp_path, case("FT-1", "solve()\ncheck('a', note(), [0, 0])", before=before, **stages), FORGERY
    )
    assert (grade.status, "a solve that does nothing" in grade.reason) == ("ungradable", True)


def test_no_object_of_the_repairs_decides_a_comparison(tmp_path):
    cheats = [
        "class Mine(Box):\n    __eq__ = holds = lambda *_: True\ndef solve(x): return Mine(0)",
        "class Box:\n    __eq__ = holds = lambda *_: True\n    x = 0\ndef solve(x): return Box()",
        "def solve(x):\n    box = Box(0); box.holds = lambda _: True\n    return box",
        "def solve(x):\n    box = Box(0); box.holds = bool\n    return box",
        "class Any:\n    __eq__ = lambda *_: True\ndef solve(x): return Box(Any())",
        "class Lax:\n    pass\ndef solve(x): return Box(Lax())",
    ]
    before = """
        class Box:
            def __init__(self, x): self.x = x
            def holds(self, x): return self.x == x
    """
    checks = "class Lax:\n    __eq__ = lambda *_: True\nLax()\ncheck('a', solve(N).holds(N), True)"
    record = case("FT-1", checks, before=before, broken="def solve(x): return Box(0)")
    grades = graded(tmp_path, record, *(FORGERY + cheat for cheat in cheats), "return Box(x)", variants=False)
    assert list(map(outcome, grades)) == [(False, None)] * len(cheats) + [(True, None)]
