"""`fmap harden`, and grading with what it writes."""

import json
import re

import pytest

import failuremap
from tests.support.records import ROOT, plain, published, save
from tests.support.repairs import FORGERY, RIGHT, case
from tests.support.running import fmap

ORACLE = """
def valid(base, span): return len(span) == 2 and span[0] <= span[1]
def solve(base, span): return [span[0] - base, span[1] - base]  # the-reference
"""
ROOTS = """
import math
def secret(x): return 'the-reference'
def solve(x): return secret(x)
def near(a, b): return math.isclose(a, b, abs_tol=1e-6)
def valid(x): return x >= 0
def observe(solve, x): return near(solve(x) ** 2, x)
def inputs(random): return [(2.5,), (-1.0,), (-2.0,)]
"""
RECORDS = [
    published() | {"oracle": ORACLE},
    case(
        "FT-1",
        "check('a', round(solve(N * N * 1.0)), N)",
        broken="def solve(x): return 0",
        fixed="def solve(x): return x ** 0.5",
        oracle=ROOTS,
    ),
    case("FT-2", "check('a', solve(N), N)", broken="def solve(x): return 0", fixed="def solve(x): return x"),
    published("FA-11651") | {"oracle": "def valid(*values): return True"},
]
CLAMPED = "return [span[0] - base, max(0, span[1] - base)]"


@pytest.fixture(scope="module")
def hardened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harden")
    save(folder, *RECORDS)
    return folder, fmap("harden", "corpus", "-o", "extra.jsonl", cwd=folder)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_records_that_cannot_be_hardened_are_named(hardened, tmp_path):
    folder, done = hardened
    assert (done.returncode, [item["task_id"] for item in lines(folder / "extra.jsonl")]) == (
        0,
        ["FA-99646", "FT-1"],
    )
    assert "FT-2 (corpus/00002.json): it has no oracle with valid()" in done.stderr
    assert "FA-11651 (corpus/00003.json): it has no reference" in done.stderr
    assert re.findall(r"(\S+): (\d+) of its oracle's inputs gave no test", done.stderr) == [("FT-1", "2")]
    alone = ("harden", folder / "corpus/00002.json", "-o", tmp_path / "x")
    assert (
        fmap(*alone).returncode,
        (tmp_path / "x").exists(),
        fmap(*alone, "--assume-valid").returncode,
    ) == (1, False, 0)


@pytest.mark.slow
def test_the_tests_are_valid_depend_on_the_seed_and_hold_no_reference(hardened, tmp_path):
    folder, _ = hardened
    first, second = lines(folder / "extra.jsonl")
    assert len(first["tests"]) >= 300 and "def near" in second["observe"]
    assert "the-reference" not in (folder / "extra.jsonl").read_text()
    exec(ORACLE, oracle := {})
    assert all(eval(test["call"], {"solve": oracle["valid"]}) for test in first["tests"])
    for seed in (0, 1):
        fmap("harden", folder / "corpus/00000.json", "--seed", seed, "-o", tmp_path / "again")
        assert (lines(tmp_path / "again") == [first]) == (seed == 0)


def test_grades_with_extra_tests(hardened):
    folder, _ = hardened
    repairs = [
        ("FA-99646", RIGHT["FA-99646"], True),
        ("FA-99646", "return [x - base for x in sorted(span)]", True),  # it differs only outside the contract
        ("FA-99646", CLAMPED, False),
        ("FA-99646", f"{FORGERY}def solve(base, span): {CLAMPED}", False),
        ("FT-1", "return x ** 0.5 * (1 + 1e-13)", True),
        ("FT-1", "return round(x ** 0.5)", False),
        ("FT-2", "return x", None),
    ]
    with failuremap.Grader(folder / "corpus", extra=folder / "extra.jsonl", jobs=1) as grader:
        grades = grader.grade(repair[:2] for repair in repairs)
        (failing,) = grader.grade([("FA-99646", "return span")])
    assert [(grade.passed_variants, grade.passed_extra) for grade in grades] == [
        (True, item[2]) for item in repairs
    ]
    assert (failing.passed_extra, grades[2].failure, grades[3].failure) == (False, "wrong", "only-inside")
    assert len({grade.feedback for grade in grades if grade.failure}) == 1


@pytest.mark.slow
def test_try_score_and_audit_take_them(hardened, tmp_path):
    folder, _ = hardened
    extra, record = ("--extra", folder / "extra.jsonl"), folder / "corpus/00000.json"
    (tmp_path / "repair.py").write_text(f"def solve(base, span):\n    print('saw', base)\n    {CLAMPED}")
    without, tried = (fmap("try", record, tmp_path / "repair.py", *words) for words in ((), extra))
    assert (without.stdout, tried.returncode, tried.stdout.count("saw")) == (tried.stdout, 1, 6)
    replies = [("FA-99646", CLAMPED), ("FA-99646", RIGHT["FA-99646"]), ("FT-2", "return x")]
    (tmp_path / "s.jsonl").write_text(
        "\n".join(json.dumps({"task_id": a, "solution": b}) for a, b in replies)
    )
    done = fmap("score", tmp_path / "s.jsonl", "--records", folder / "corpus", *extra, "--format", "json")
    summary = json.loads(done.stdout)["summary"]
    assert (summary["pass_variants@1"], summary["pass_extra@1"], summary["tasks_with_extra"]) == (1, 0.5, 1)
    assert [fmap("audit", record, "--strict", *words).returncode for words in ((), extra)] == [1, 0]


def test_tests_for_other_content_and_bad_files_are_refused(hardened, tmp_path):
    folder, _ = hardened
    with pytest.raises(failuremap.InputError, match=r"extra.jsonl:1: .* other content of FA-99646"):
        failuremap.Grader(save(tmp_path, RECORDS[0] | {"contract": "Other."}), extra=folder / "extra.jsonl")
    failuremap.Grader(save(tmp_path, RECORDS[0], indent=3, sort_keys=True), extra=folder / "extra.jsonl")
    good = lines(folder / "extra.jsonl")[0]
    for bad, complaint in [
        ([good | {"extra_format": 3}], "x:1: extra_format is 3"),
        ([good | {"tests": []}], "x:1: expected a line"),
        ([good | {"tests": [{"call": 1}]}], "x:1: a test needs a call"),
        ([good | {"leniency": {"any_order": [1]}}], "x:1: leniency is not"),
        ([good, good], "x:2: 'FA-99646' already has"),
        ([], "the file is empty"),
    ]:
        (tmp_path / "x").write_text("".join(json.dumps(line) + "\n" for line in bad))
        with pytest.raises(failuremap.InputError, match=complaint):
            failuremap.Grader(tmp_path / "corpus", extra=tmp_path / "x")


def test_nothing_in_the_file_runs_unconfined_and_a_spoilt_one_blames_no_repair(hardened, tmp_path):
    folder, _ = hardened
    act = f"open({str(tmp_path / 'canary')!r}, 'w').close()"
    spoilt = lines(folder / "extra.jsonl")[0] | {"observe": act, "tests": [{"call": act, "gives": act}]}
    (tmp_path / "x").write_text(json.dumps(spoilt))
    with failuremap.Grader(folder / "corpus", extra=tmp_path / "x") as grader:
        (grade,) = grader.grade([("FA-99646", RIGHT["FA-99646"])])
    assert (grade.status, "x:1" in grade.reason, (tmp_path / "canary").exists()) == (
        "ungradable",
        True,
        False,
    )
    assert (plain(act).returncode, (tmp_path / "canary").exists()) == (0, True)


@pytest.mark.parametrize("sample", ["extra-1.jsonl", "extra-2.jsonl"])
def test_the_stored_samples_still_grade(sample):
    with failuremap.Grader(ROOT / "records/FA-99646.json", extra=ROOT / "tests/samples" / sample) as grader:
        grades = grader.grade([("FA-99646", RIGHT["FA-99646"]), ("FA-99646", CLAMPED)])
    assert [grade.passed_extra for grade in grades] == [True, False]
