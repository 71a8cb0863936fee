import json

import pytest
from hypothesis import given

from failuremap.record.json_values import contrast, same
from tests.support.values import JSON_VALUES

NAN = float("nan")


@pytest.mark.parametrize(
    ("left", "right"),
    [(1.0, 1), (NAN, float("nan")), ([NAN], [float("nan")]), ({"a": 1, "b": 2}, {"b": 2, "a": 1})],
)
def test_these_are_the_same(left, right):
    assert same(left, right) and same(right, left)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (True, 1),
        (True, 1.0),
        ([False], [0]),
        ({"a": 0}, {"a": False}),
        (None, False),
        ("1", 1),
        ([], {}),
        ([1, 2], [2, 1]),
        ([1], [1, 1]),
        ({"a": None}, {}),
        (NAN, None),
        (NAN, 0.0),
        (2**53 + 1, float(2**53)),
        (10**400, float("inf")),
    ],
)
def test_these_differ(left, right):
    assert not same(left, right) and not same(right, left)


@given(JSON_VALUES)
def test_a_value_is_the_same_after_a_round_trip(value):
    assert same(value, json.loads(json.dumps(value, sort_keys=True)))


def test_long_values_are_cut_to_where_they_differ():
    left, right = contrast([0] * 500 + [1] + [0] * 500, [0] * 500 + [2] + [0] * 500, 30)
    assert ("1" in left, "2" in right, len(left), left[:3], left[-3:]) == (True, True, 36, "...", "...")
