"""However large a stage is, its checks are not taken for part of the repair."""

import pytest

from failuremap.grading.repair_spec import RepairSpec
from tests.grading.replies.test_final_code import code_in
from tests.support.records import plain
from tests.support.repairs import script_of

ROWS = ", ".join(f"({x}, {2 * x})" for x in range(12_000))
DOUBLES, CHECK = "def solve(x): return 2 * x", "check('a', solve(1), 2)"
STAGES = {
    "a table of fixtures": (DOUBLES, f"cases = [{ROWS}]\nfor x, y in cases: check('a', solve(x), y)"),
    "one long check": (DOUBLES, f"check('a', all(solve(x) == y for x, y in [{ROWS}]), True)"),
    "many checks": (DOUBLES, "\n".join(f"check('c{x}', solve({x}), {2 * x})" for x in range(4_000))),
    "a table in solve": (f"def solve(x): return dict([{ROWS}])[x]", CHECK),
    "a table after solve": (f"def solve(x): return TABLE[x]\nTABLE = dict([{ROWS}])", CHECK),
    "a long solve": ("def solve(x):\n" + "    y = x + x  # twice\n" * 5_000 + "    return y", CHECK),
}


@pytest.mark.parametrize("name", STAGES)
def test_a_large_stage_is_read_without_its_checks(name):
    stage = script_of(*STAGES[name])
    assert len(stage) > 100_000
    code = code_in(stage, RepairSpec(signature="def solve(x):"))
    assert plain(f"{code}\nprint(solve(21))").stdout == b"42\n"
