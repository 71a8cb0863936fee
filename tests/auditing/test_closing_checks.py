"""What an audit tells its reader to do works as it is shown."""

import pytest

from tests.support.records import plain, save
from tests.support.repairs import ONE_VARIANT, case, script_of
from tests.support.running import fmap, strict_json

CHECKS, HELPER = "check('over', solve(9, 5), 5)", "def least(*sizes):\n    return min(sizes)"
BROKEN, FIXED = (f"def solve(size, most):\n    return {text}" for text in ("size", "least(size, most)"))
OBSERVE = "def {0}(value):\n    return [value]\ndef observe(solve, *given):\n    return {0}(solve(*given))\n"


def capped(**fields):
    return case("FT-1", CHECKS, before=HELPER, broken=BROKEN, fixed=FIXED, selector=ONE_VARIANT, **fields)


@pytest.mark.slow
@pytest.mark.parametrize("helper", ["listed", "least"])
def test_a_check_that_calls_observe_runs_where_it_is_pasted(tmp_path, helper):
    done = fmap("audit", save(tmp_path, capped(oracle=OBSERVE.format(helper))), "--format", "json")
    holes = strict_json(done.stdout)["records"][0]["survivors"]
    assert holes and all("observe(" in hole["check"] for hole in holes)
    for hole in holes:
        runs = (
            plain(script_of(code, f"{CHECKS}\n{hole['check']}", HELPER)) for code in (FIXED, hole["code"])
        )
        assert [(run.returncode, run.stderr) for run in runs] == [(0, b""), (1, b"")]


@pytest.mark.slow
def test_the_wrong_line_is_red_and_the_next_step_is_named(tmp_path):
    printed = fmap("audit", save(tmp_path, capped()), env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert ("\x1b[31m+" in printed, "\x1b[32m-" in printed, "oracles/FT-1.py" in printed) == (
        True,
        True,
        True,
    )
