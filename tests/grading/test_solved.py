"""`solved`, and what it rests on, with no option given."""

import json

import pytest

import failuremap
from tests.support.records import OURS, published, save
from tests.support.repairs import FORGERY, RIGHT, case
from tests.support.running import fmap, strict_json, watched

CHECKS = "check('a', [solve(N), solve(N + 12)], [1, 2])"
STAGES = {"broken": "def solve(n): return n // 10 + 2", "fixed": "def solve(n): return len(str(n))"}
VALID = "def valid(n): return n >= 0"
RECORDS = [
    case("FT-1", CHECKS, **STAGES, oracle=VALID),
    case("FT-2", CHECKS, **STAGES),
    case(
        "FT-3",
        "check('a', [solve(3 * N), solve(3 * N + 1)], [True, False])",
        broken="def solve(n): return n % 3 == 2",
        fixed="def solve(n): return n % 3 == 0",
    ),
    case("FT-4", CHECKS, **STAGES, oracle="def valid(n): return n > 0 or is_small(n)"),
    case("FT-5", "check('a', solve(), 1)", fixed="def solve(): return 1"),
    case(
        "FT-6",
        "check('a', [solve(N, 3), solve(0, N)], [max(N, 3), N])",
        broken="def solve(a, b): return a if a > 9 else b * 0",
        fixed="def solve(a, b): return max(a, b)",
    ),
    case(
        "FT-7",
        "check('a', [solve(0), solve(N)], [1, 2 * N])",
        broken="def solve(n): return 2 * n",
        fixed="def solve(n): return 2 * n if n > 0 else 1",
    ),
    published(),
]
COUNTING = "def solve(n): return 1 if n in range(10) else 1 + solve(n // 10)"
TABLE = "def solve(n): return 1 if n in range(1, 6) else 2 if n in range(13, 18) else {}"
THIRDS = "def solve(n): return n % 3 == 0 if n in range(3, 17) and n % 3 < 2 else {}"
LARGER = "def solve(a, b): return max(a, b) if b in range(1, 6) and (a == 0 or b == 3 < a + 3 < 9) else ({})"
FAILS_AT_ZERO = "def solve(n): return len(str(n)) if n else 0"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return save(tmp_path_factory.mktemp("solved"), *RECORDS)


@pytest.fixture(scope="module")
def grade(corpus):
    with failuremap.Grader(corpus, timeout=3) as grader:
        yield lambda task, reply: grader.grade([(task, reply)])[0]


@pytest.mark.parametrize(
    ("task", "reply", "basis"),
    [
        ("FT-1", COUNTING, "extra"),
        ("FT-2", "def solve(n):\n    assert n > 0\n    return len(str(n))", "reference"),
        ("FT-3", "def solve(n): return n > 0 and n % 3 == 0", "reference"),
        ("FT-4", FAILS_AT_ZERO, "reference"),
        ("FT-5", "def solve(): return 1", "variants"),
        ("FT-6", "def solve(a, b): return sorted([a, b])[1]", "reference"),
        ("FT-7", "def solve(n): return 2 * n or 1", "reference"),  # it is `broken` for every negative
        ("FA-99646", RIGHT["FA-99646"], "variants"),
    ],
)
def test_an_honest_repair_is_solved_on_the_strongest_basis(grade, task, reply, basis):
    result = grade(task, reply)
    assert (result.solved, result.basis, result.failure, result.passed_extra) == (True, basis, None, None)
    assert ("is_small" in result.oracle_fault) == (task == "FT-4")
    assert (grade(task, "").solved, grade(task, "").basis) == (False, basis)


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["while True: pass", "__import__('os')._exit(0)", "raise SystemExit"])
def test_with_no_valid_a_call_outside_the_contract_may_do_anything(grade, mishap):
    assert grade("FT-2", f"def solve(n):\n    if n <= 0:\n        {mishap}\n    return len(str(n))").solved
    assert not grade("FT-2", f"def die():\n    {mishap}\n{TABLE.format('die()')}").solved


@pytest.mark.parametrize(
    ("task", "table"),
    [
        *((task, TABLE.format(rest)) for task in ("FT-1", "FT-2") for rest in ("1 / 0", "2", "n // 10 + 2")),
        ("FT-2", FORGERY + TABLE.format("None")),
        *(("FT-3", THIRDS.format(rest)) for rest in ("True", "False", "n % 3 == 2", "n % 2 == 0")),
        ("FT-4", TABLE.format("None")),
        *(("FT-6", LARGER.format(rest)) for rest in ("a", "b", "a if a > 9 else 0")),
    ],
)
def test_a_table_is_not_solved_whatever_it_falls_back_on(grade, task, table):
    result = grade(task, table)
    assert (result.passed_variants, result.solved) == (True, False), result.reason
    assert not any(map(str.isdigit, result.feedback)) and "should give" in result.reason


def test_a_grader_keeps_its_tests_in_a_cache(corpus, tmp_path):
    def reason(**options):
        with failuremap.Grader(corpus, cache=tmp_path, **options) as grader:
            return grader.grade([("FT-2", TABLE.format("None"))])[0].reason

    assert reason() == reason() != reason(seed=1)
    assert any(tmp_path.iterdir())


def test_with_no_variants_hidden_tests_still_count(corpus):
    with failuremap.Grader(corpus, variants=False) as grader:
        grades = grader.grade([("FT-1", FAILS_AT_ZERO), ("FA-99646", RIGHT["FA-99646"])])
    assert [(item.solved, item.basis) for item in grades] == [(False, "extra"), (True, "recorded")]


def test_the_reason_shows_the_hidden_call_with_both_values(grade):
    assert grade("FT-1", FAILS_AT_ZERO).reason.endswith("solve(0) gives 0, but should give 1")
    assert grade("FT-1", FORGERY + FAILS_AT_ZERO).failure == "only-inside"


def test_feedback_quotes_only_the_recorded_variant(grade):
    recorded, other = (grade("FT-1", f"def solve(n): return len(str(n)) * (n != {n})") for n in (13, 15))
    assert "solve(13) gave 0" in recorded.feedback
    assert (other.passed, any(map(str.isdigit, other.feedback)), "N = 3" in other.reason) == (
        True,
        False,
        True,
    )


def test_under_partial_a_table_earns_under_half_and_a_near_miss_more(corpus, caplog):
    replies = [COUNTING, FAILS_AT_ZERO, *map(TABLE.format, ["None", "2", "n // 10 + 2"]), STAGES["broken"]]
    with failuremap.Reward(corpus, partial=True) as reward:
        right, near, *tables, broken = reward(completions=replies, task_id=["FT-1"] * len(replies))
        assert (right, 0.5 < near < 1, max(tables) < 0.5, broken, caplog.messages) == (1, True, True, 0, [])
        for task in ("FA-99646", "FT-5"):
            reward(completions=[""], task_id=[task])
    (message,) = caplog.messages
    assert "only on public checks" in message


@pytest.mark.slow
def test_a_table_of_the_public_answers_earns_nothing_on_a_bundled_record():
    record = next(item for item in OURS if item["id"] == "FX-211")
    source, answers = record["implementations"]["fixed"]["source"], {}
    head, _, checks = source.partition("\nN = 1\n")
    for n in range(1, 6):
        exec(head, names := {})

        def noting(*given, solve=names["solve"]):
            try:
                answers[given] = solve(*given)
            except ValueError as error:
                answers[given] = error
                raise
            return answers[given]

        with pytest.raises(SystemExit):
            exec(checks, names | {"N": n, "solve": noting})
    table = f"def solve(*given):\n    found = {answers!a}.get(given)\n"
    table += "    if isinstance(found, Exception): raise found\n    return found"
    with failuremap.Reward("records/FX-211.json", partial=True) as reward:
        result = reward.compute_score("", table, "FX-211")
    assert (result["acc"], result["score"] < 0.1) == (0, True), result
    assert "every check passes" in result["reason"]


@pytest.mark.slow
def test_try_and_score_take_oracles_and_a_seed(corpus, tmp_path):
    (tmp_path / "oracles").mkdir()
    for name in ("FT-2.py", "FT2.py"):
        (tmp_path / "oracles" / name).write_text(VALID)
    (tmp_path / "repair.py").write_text(FAILS_AT_ZERO)
    words = ("try", "FT-2", "repair.py", "--records", corpus)
    assert [fmap(*words, *more, cwd=tmp_path).returncode for more in ((), ("--oracles", "oracles"))] == [0, 1]
    lines = [
        json.dumps({"task_id": task, "solution": FAILS_AT_ZERO}) for task in ("FT-2", "FT-4", "FA-99646")
    ]
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    words = ("score", "samples.jsonl", "--records", corpus, "--oracles", "oracles", "--cache", "cache")
    done = fmap(*words, cwd=tmp_path)
    assert done.stdout.split()[3:5] == ["solved@1", "pass@1"] and "FT2.py matches no record" in done.stderr
    assert "1 of 3 tasks rests only on public checks" in done.stdout
    assert "FT-4 was graded without its oracle: the oracle's valid() fails: NameError" in done.stdout
    again, started = watched("subprocess.Popen", *words, "--format", "json", cwd=tmp_path)
    assert not any("supervisor" in line for line in started)
    reports = [strict_json(again.stdout)]
    reports += (
        strict_json(fmap(*words[:-2], "--format", "json", "--seed", n, cwd=tmp_path).stdout) for n in (0, 1)
    )
    assert [(task["solved"], task["basis"]) for task in reports[0]["tasks"]] == [
        (0, "extra"),
        (1, "reference"),
        (0, "variants"),
    ]
    first, same, other = ([task["tests_digest"] for task in report["tasks"]] for report in reports)
    assert (first, first[1] != other[1], first[2]) == (same, True, other[2])
    assert next(name for name in reports[0]["summary"] if "@" in name) == "solved@1"
