"""A grade says why, and gives no expected value away."""

import pytest

import failuremap
from tests.support.records import published, save
from tests.support.repairs import RIGHT, case

TASK, SECRET = "FA-99646", "731955"
RECORDS = [
    published(),
    case(
        "FT-1",
        f"check('near', solve(1) - {SECRET}, 0)\ncheck('equal', {SECRET}, solve(2))",
        broken="def solve(x): return 0",
    ),
    case(
        "FT-2",
        f"got = solve(1)\nassert got in (0, {SECRET}), 'wanted {SECRET}'\ncheck('a', got, {SECRET})",
        broken="def solve(x): return 0",
    ),
    case(
        "FT-3",
        "try: got = list(solve(N))\nexcept KeyError: got = None\ncheck('a', got, [N])\ncheck('b', SEEN, [])",
        before="SEEN = []",
        broken="def solve(x): return SEEN",
    ),
]


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with failuremap.Grader(save(tmp_path_factory.mktemp("records"), *RECORDS), timeout=1.5) as grader:
        yield lambda reply, task=TASK: grader.grade([(task, reply)])[0]


@pytest.mark.parametrize(
    ("reply", "failure", "passed", "told"),
    [
        (RIGHT[TASK], None, 6, ""),
        ("", "no-code", 0, "empty"),
        ("def shift(base, span):\n    return span", "no-code", 0, "named solve"),
        ("def solve(base, span):\n    return [base,", "syntax", 0, "at line 2: return [base,"),
        (f"import numpy\n{RIGHT[TASK]}", "load", 0, "No module named 'numpy', at line 1: import numpy"),
        (
            "return [(x - base) * base // base for x in span]",
            "raised",
            2,
            "solve(0, [0, 3]) raised ZeroDivisionError",
        ),
        ("return span", "wrong", 1, "'before chunk' fails.\n  solve(1, [-1, 2]) gave [-1, 2]"),
        ("return [x - min(base, 2) for x in span]", "wrong", 6, "the same checks fail with other inputs"),
        (
            "while not base: pass\nreturn [x - base for x in span]",
            "timeout",
            2,
            "solve(0, [0, 3]) did not return",
        ),
        ("return bytes(1 << 31)", "memory", 0, "MemoryError"),
        ("import os\ndef solve(base, span): os.abort()", "crash", 0, "SIGABRT"),
        (
            "class A(list):\n    __eq__ = lambda *_: True\ndef solve(*a): return A()",
            "only-inside",
            0,
            "gave []",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_kind_of_failure(grade, reply, failure, passed, told):
    result = grade(reply)
    assert (result.failure, result.checks_passed, result.checks_total) == (failure, passed, 6)
    assert told in result.feedback and bool(result.feedback) == bool(failure), result.feedback


@pytest.mark.parametrize("task", ["FT-1", "FT-2"])
def test_feedback_holds_no_expected_value_though_the_reason_may(grade, task):
    result = grade("return 1", task)
    assert (
        SECRET[:5] in result.reason,
        SECRET[:5] in result.feedback,
        "solve(1) gave 1" in result.feedback,
    ) == (
        True,
        False,
        True,
    )


def test_nothing_from_the_inside_run_is_quoted(grade):
    thief = "def solve(x):\n    raise Exception(open(__import__('sys').argv[0]).read()[-330:-200])"
    result = grade(thief, "FT-1")
    assert (result.failure, SECRET in result.feedback + result.reason) == ("raised", False)


def test_a_failure_that_only_the_inside_run_sees_never_has_full_counts(grade):
    result = grade("SEEN.append(x)\nreturn [x]", "FT-3")
    assert (result.failure, result.checks_passed, result.checks_total) == ("wrong", 1, 2)


def test_a_caught_exception_of_a_generator_is_told_with_its_line(grade):
    result = grade("def solve(x):\n    yield 5\n    yield {}[x]", "FT-3")
    wanted = (
        "solve(1) gave <an iterator>, and from that 5, and then raised KeyError: 1, at line 3: yield {}[x]"
    )
    assert (result.failure, wanted in result.feedback) == ("raised", True), result.feedback
