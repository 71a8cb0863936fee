import json

import pytest

from failuremap.record.printed_result import find_result


def result(actual, **options):
    observation = {"check": "c", "actual": actual, "expected": 0, "passed": False}
    return json.dumps({"observations": [observation], "passed": False}, **options)


REAL = result("real")


@pytest.mark.parametrize(
    "stdout",
    [
        REAL,
        f"x{REAL}y",
        f"{result('earlier')}\n{REAL}\n",
        f'{REAL}\n{{"passed": true}}\n{{"observations": 1, "passed": true}}',
        f'{{"unclosed": {REAL}',
        f'{{"{REAL}',
        f'{REAL} {{"observations": [',
        result("real", indent=2),
        '{"passed": false, "note": "}", ' + REAL[1:],
        '{"step": <object>}\n' * 100_000 + REAL,
        '{"long": ' + "9" * 30_000 + "}" + REAL,
    ],
    ids=range(11),
)
def test_the_last_result_is_found_whatever_is_around_it(stdout):
    assert find_result(stdout).items[0]["actual"] == "real"


def test_a_result_inside_a_result_is_only_a_value():
    inner = {"observations": [], "passed": True}
    assert find_result(result(inner)).items[0]["actual"] == inner


@pytest.mark.parametrize(
    "stdout",
    [
        "",
        "passed",
        REAL[:-1],
        '{"observations": []}',
        '{"a":[' * 600_000,
        REAL.replace('"real"', "[" * 300 + "]" * 300),
    ],
    ids=range(6),
)
def test_these_hold_no_result(stdout):
    assert find_result(stdout) is None
