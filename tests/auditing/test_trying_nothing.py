"""An audit that could try nothing says so, and one that can reaches every part of a contract."""

import asyncio

import pytest

from tests.support.records import plain, save
from tests.support.repairs import case, script_of
from tests.support.running import fmap, strict_json

VALID = "def valid(n): return n >= 0\n"
FAULTS = {
    "observe() returns None for every call": VALID + "def observe(solve, n): abs(solve(n))",
    "observe() returns the same whatever solve does": VALID + "def observe(solve, n): return True",
    "observe() fails: NameError: name 'near' is not defined, at line 2": VALID + "observe = lambda *_: near",
    "observe() fails on every call of the checks: TypeError": VALID
    + "def observe(solve, n): return solve(n)[0]",
    "valid() fails: NameError: name 'LEAST' is not defined, at line 1": "def valid(n): return n > 0 or LEAST",
    "valid() refuses every call of the checks: AttributeError": "def valid(n): return n.isdigit()",
    "valid() refuses every call of inputs()": VALID + "def inputs(random): return [(-1,), (-2,)]",
    "inputs() yields nothing": VALID + "def inputs(random): return []",
}
STAGES = {"broken": "def solve(n): return 0", "fixed": "def solve(n): return min(n, 9) + 1"}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    record = case("FT-0", "check('a', solve(1), 2)", **STAGES)
    save(folder, *(record | {"id": f"FT-{n}", "oracle": text} for n, text in enumerate(FAULTS.values())))
    return folder


def audited(folder, *words):
    done = fmap("audit", "corpus", "--format", "json", *words, cwd=folder)
    return done, strict_json(done.stdout)["records"]


def test_a_faulty_oracle_is_unknown_with_its_cause_and_fails_strict(faulty):
    (faulty / "oracles").mkdir()
    (faulty / "oracles/ft-1.py").write_text(VALID)
    done, rows = audited(faulty, "--strict", "--oracles", "oracles")
    assert (done.returncode, {row["status"] for row in rows}) == (1, {"unknown"})
    assert [
        row["reason"] for row, cause in zip(rows, FAULTS, strict=True) if cause not in row["reason"]
    ] == []
    assert "oracles/ft-1.py matches no record" in done.stderr


@pytest.mark.slow
def test_harden_writes_no_test_from_one(faulty):
    done = fmap("harden", "corpus", "-o", "extra.jsonl", cwd=faulty)
    assert (done.returncode, (faulty / "extra.jsonl").exists()) == (1, False)
    assert [cause for cause in FAULTS if cause not in done.stderr] == []


def test_survivors_whose_answers_cannot_be_compared_have_not_held(tmp_path):
    stages = {"broken": "def solve(n): return int", "fixed": "def solve(n): return lambda: min(n, 9)"}
    save(tmp_path, case("FT-1", "check('a', solve(1)(), 1)", **stages))
    done, (row,) = audited(tmp_path)
    assert (done.returncode, row["status"], "cannot be compared" in row["reason"]) == (0, "unknown", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixed", "check", "sign"),
    [
        ("def solve(n, base=10): return n % base", "[solve(21, 10), solve(0, 3), solve(7, 4)]", "base="),
        (
            "async def solve(n): return 2 if n <= 100 else 5",
            "[asyncio.run(solve(n)) for n in (1, 200)]",
            "100",
        ),
        ("async def solve(n): yield n <= 100", "asyncio.run(first(solve(1)))", "100"),
        ("def solve(n):\n    yield n\n    return n % 4", "list(solve(1))", "return"),
    ],
)
def test_holes_are_found_and_their_checks_close_them(tmp_path, fixed, check, sign):
    before = "import asyncio\nasync def first(items):\n    async for item in items: return item"
    exec(f"{before}\n{fixed}", names := {})
    checks = f"check('a', {check}, {eval(check, names)})"
    broken = fixed.replace("n %", "1 +").replace("n <=", "n >").replace("yield n\n", "yield 0\n")
    save(tmp_path, case("FT-1", checks, before=before, broken=broken, fixed=fixed))
    holes = audited(tmp_path)[1][0]["survivors"]
    assert any(
        sign in line
        for hole in holes
        for line in set(hole["other"].split("\n")) - set(hole["code"].split("\n"))
    )
    for hole in holes:
        assert eval(hole["call"], names | {"asyncio": asyncio}) == eval(hole["expected"])
        scripts = (script_of(code, f"{checks}\n{hole['check']}", before) for code in (fixed, hole["code"]))
        assert [plain(script).returncode for script in scripts] == [0, 1]


@pytest.mark.slow
def test_a_suggested_check_ends_no_stage_and_takes_a_subclass(tmp_path):
    fixed = (
        "def solve(total, people):\n    if total < 0: raise ValueError\n    return people and total // people"
    )
    broken, checks = "def solve(total, people): return total / people", "check('a', solve(7, 2), 3)"
    oracle = "def valid(total, people): return people >= 0"
    save(tmp_path, case("FT-1", checks, broken=broken, fixed=fixed, oracle=oracle))
    lines = "\n".join([checks, *(hole["check"] for hole in audited(tmp_path)[1][0]["survivors"])])
    subclass = fixed.replace("ValueError", "UnicodeError")
    runs = [plain(script_of(code, lines)) for code in (fixed, subclass, broken)]
    assert [(run.returncode, run.stderr) for run in runs] == [(0, b""), (0, b""), (1, b"")]
    assert "ValueError" in lines and ", 0)" in lines
