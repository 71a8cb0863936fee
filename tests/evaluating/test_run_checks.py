"""`failuremap.run_checks` tells of the recorded checks, and of nothing else."""

import sqlite3
import zlib
from contextlib import closing

import pytest

import failuremap
from failuremap.pools.cache import _HEADER
from tests.support import targets
from tests.support.records import ROOT, save
from tests.support.repairs import case

PASSES = "Every recorded check passes."
MINED = "FM-408278311144"
DOUBLES = case(
    "FT-1",
    "check('doubles', solve(N), [0, 2, 4, 6, 8, 10][N])",
    broken="def solve(n):\n    return n",
    fixed="def solve(n):\n    return 2 * n",
)


def test_it_gives_the_feedback_of_a_grade_and_ignores_other_variants(tmp_path):
    wrong, special = "def solve(n): return 7", "def solve(n): return 2"
    with failuremap.Grader(save(tmp_path, DOUBLES), jobs=1) as grader:
        told = [failuremap.run_checks(grader, "FT-1", code) for code in (wrong, "", special)]
        grades = grader.grade(("FT-1", code) for code in (wrong, "", special))
        assert failuremap.run_checks(grader, "FT-1", special) == PASSES
    assert told == [grades[0].feedback, grades[1].feedback, PASSES]
    assert ("gave 7" in told[0], grades[2].passed, grades[2].solved) == (True, True, False)


def test_it_runs_no_oracle_and_no_other_variant(tmp_path):
    def made(call):
        """What was run, as the cache remembers it."""
        cache = tmp_path / call.__name__
        with failuremap.Grader(corpus, oracles=oracles, cache=cache, jobs=1) as grader:
            call(grader)
        with closing(sqlite3.connect(next(cache.glob("*.sqlite3")))) as database:
            rows = database.execute("SELECT value FROM executions").fetchall()
        stored = b"".join(zlib.decompress(value[_HEADER.size :]) for (value,) in rows)
        return b"variant 3" in stored, b"THE ORACLE" in stored

    def graded(grader):
        grader.grade([("FT-1", "def solve(n): return 2 * n")])

    def checked(grader):
        assert failuremap.run_checks(grader, "FT-1", "def solve(n): return 2 * n") == PASSES

    stages = {"broken": "def solve(n):\n    return n", "fixed": "def solve(n):\n    return 2 * n"}
    corpus = save(tmp_path, case("FT-1", "check(f'variant {N}', solve(N), 2 * N)", **stages))
    (oracles := tmp_path / "oracles").mkdir()
    (oracles / "FT-1.py").write_text("raise ValueError('the oracle'.upper())")
    assert (made(graded), made(checked)) == ((True, True), (False, False))


def test_the_code_never_runs_where_it_can_see_the_script(tmp_path):
    looks = "import sys\ndef solve(n):\n    return 0 if 'N' in vars(sys.modules['__main__']) else 2 * n"
    with failuremap.Grader(save(tmp_path, DOUBLES), jobs=1, variants=False) as grader:
        assert not grader.grade([("FT-1", looks)])[0].passed
        assert failuremap.run_checks(grader, "FT-1", looks) == PASSES


def test_a_class_is_mended_by_one_method(tmp_path):
    with failuremap.Grader(save(tmp_path, targets.recent()), jobs=1) as grader:
        assert "The check 'again' fails" in failuremap.run_checks(grader, "FT-1", targets.RECENT)
        assert failuremap.run_checks(grader, "FT-1", targets.RIGHT_ADD) == PASSES


def test_a_mined_record_has_its_variations_neither_run_nor_in_its_files():
    reads = "def half(n):\n    import test_mod\n    return str('half(107)' in open(test_mod.__file__).read())"
    with failuremap.Grader(ROOT / "tests/samples/mined-1", jobs=1) as grader:
        special, read = grader.grade((MINED, code) for code in ("def half(n): return 3", reads))
        assert (special.solved, "True" in read.feedback) == (False, True)
        assert failuremap.run_checks(grader, MINED, "def half(n): return 3") == PASSES
        assert failuremap.run_checks(grader, MINED, reads) == read.feedback.replace("True", "False")


def test_why_a_record_cannot_be_run_is_logged_and_not_told(tmp_path, caplog):
    with failuremap.Grader(save(tmp_path, DOUBLES | {"checks": 99}), jobs=1) as grader:
        assert failuremap.run_checks(grader, "FT-1", "pass").startswith("The checks could not be run")
        for task_id, code in (("FT-2", "pass"), ("FT-1", None)):
            with pytest.raises(failuremap.InputError):
                failuremap.run_checks(grader, task_id, code)
    assert "the record does not verify" in caplog.text
