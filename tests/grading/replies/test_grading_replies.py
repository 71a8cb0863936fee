"""What the grader does with a reply besides finding its code."""

import tracemalloc

import pytest

from tests.support.records import recorded
from tests.support.repairs import case, graded, outcome, script_of


def test_an_edit_matches_a_helper_as_its_author_wrote_it(tmp_path):
    broken = 'RATES = {\n    "a": 1,  # the first\n}\ndef solve(key):\n    return RATES[key]\n'
    record = recorded(script_of(broken, "check('a', solve('a'), 2)"))
    reply = '```diff\n-    "a": 1,  # the first\n+    "a": 2,\n```'
    assert outcome(*graded(tmp_path, record, reply)) == (True, True)


@pytest.mark.parametrize(("operand", "is_trusted"), [("1", False), ("N", True)])
def test_a_large_repair_is_compiled_only_in_its_sandbox(tmp_path, operand, is_trusted):
    broken, right = (f"def solve(x): return x {sign} {operand}\n" for sign in "-+")
    record = case("FT-1", f"check('a', solve(1), 1 + {operand})", broken=broken)
    tracemalloc.start()
    try:
        (grade,) = graded(tmp_path, record, "a=1\n" * 2**15 + right, trust_repairs=is_trusted)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (grade.passed, grade.trusted, peak < 25e6) == (True, is_trusted, True)
