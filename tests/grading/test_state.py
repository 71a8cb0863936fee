"""Globals that cross between the sandboxes give a cheat nothing, and a record needs no `fixed` for them."""

import pytest

from failuremap.grading.script_parts import Script
from tests.support.records import plain
from tests.support.repairs import FORGERY, case, graded, outcome, script_of


def test_a_repair_cannot_set_what_an_expected_value_is_made_from(tmp_path):
    before, fixed = "RATE = {'n': 1}", "def solve(x): return x * RATE['n']"
    checks = "for rate in (2, 3):\n    RATE['n'] = rate\n    check('a', solve(N), N * RATE['n'])"
    cheat = "def solve(x):\n    RATE['n'] = 0\n    return 0"
    assert plain(script_of(cheat, checks, before)).returncode == 0
    for stages in ({"fixed": fixed}, {}):
        record = case("FT-1", checks, before=before, broken="def solve(x): return RATE and x", **stages)
        grades = graded(tmp_path, record, fixed, cheat, variants=False)
        assert list(map(outcome, grades)) == [(True, None), (False, None)]


def test_a_table_that_the_checks_fill_with_answers_does_not_cross(tmp_path):
    before = "MEMO = {}\ndef oracle(x): return MEMO.setdefault(x, x * 7)"
    checks, cheat = "wanted = oracle(N)\ncheck('a', solve(N), wanted)", "def solve(x): return MEMO.get(x)"
    assert plain(script_of(cheat, checks, before)).returncode == 0
    record = case("FT-1", checks, before=before, broken="def solve(x): return MEMO.get(-x, 0)")
    grades = graded(tmp_path, record, cheat, "return 7 * x", variants=False)
    assert list(map(outcome, grades)) == [(False, None), (True, None)]


@pytest.mark.slow
def test_stages_that_ignore_the_globals_fail_no_right_repair_and_lift_no_guard(tmp_path):
    checks = """
        check('a', solve(1), 1)
        STEP = 5
        check('b', [solve(1), solve(2)], [5, 10])
        check('c', CALLS, 3)
    """
    record = case(
        "FT-1",
        checks,
        before="STEP = 1\nCALLS = 0",
        broken="def solve(x): return x",
        contract="Multiply by STEP, and count in CALLS.",
    )
    counting = "def solve(x):\n    global CALLS\n    CALLS += 1\n    return "
    replies = (
        f"{counting}x * STEP",
        f"left = [10, 5, 1]\n{counting}left.pop()",
        f"{FORGERY}def solve(x): return x * STEP",
    )
    grades = graded(tmp_path, record, *replies)
    assert list(map(outcome, grades)) == [(True, True), (True, False), (False, False)]


def test_a_right_repair_may_count_equal_calls_though_no_stage_does(tmp_path):
    checks = "check('a', [solve(x) for x in 'abaab'], ['a1', 'b1', 'a2', 'a3', 'b2'])"
    record = case("FT-1", checks, broken="def solve(x): return x + '1'")
    right = "seen = []\ndef solve(x):\n    seen.append(x)\n    return x + str(seen.count(x))"
    in_turn = "left = ['b2', 'a3', 'a2', 'b1', 'a1']\ndef solve(x): return left.pop()"
    assert list(map(outcome, graded(tmp_path, record, right, in_turn))) == [(True, True), (True, False)]


@pytest.mark.slow
def test_a_check_may_ask_whether_solve_is_async(tmp_path):
    checks = "check('a', inspect.iscoroutinefunction(solve), True)\ncheck('b', asyncio.run(solve(N)), N)"
    record = case("FT-1", checks, before="import asyncio, inspect", broken="async def solve(x): return 0")
    replies = ("async def solve(x): return x", "def solve(x): return asyncio.sleep(0, x)")
    assert list(map(outcome, graded(tmp_path, record, *replies, variants=False))) == [
        (True, None),
        (False, None),
    ]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("ROW = [1]", "1"),
        ("ROW = [1]", "ROW[0]"),
        ("ROW = [1]\ndef first(): return ROW[0]", "first()"),
        ("ROW = [1]\nTABLE = [ROW]", "TABLE[0][0]"),
        ("TABLE = [[1]]\nROW = TABLE[0]", "TABLE[0][0]"),
    ],
)
def test_a_global_that_a_check_looks_at_may_be_set_unless_an_expected_value_hangs_on_it(before, expected):
    checks = f"check('a', solve(), {expected})\ncheck('b', ROW, [1])"
    script = Script(script_of("def solve(): pass", checks, before))
    state = script.uses({"ROW", "TABLE", "first"}).evident(set())
    assert state.writable == ({"ROW"} if expected == "1" else set())
