import ast

import pytest

from failuremap.mining.expectations import Expectations


@pytest.mark.parametrize(
    ("body", "is_only_expected"),
    [
        ("want = [1, 2]", True),
        ("first = 1; want = sorted({first, 2})", True),
        ("want = [1]; f(want)", False),
        ("want = f()", False),
        ("box = Box(); items = box.items(); want = set(items)", False),
    ],
)
def test_a_value_is_left_out_only_if_it_owes_nothing_to_the_code_under_test(body, is_only_expected):
    module = ast.parse(f"def test_it():\n    {body}; assert g() == want")
    (function,) = module.body
    assert Expectations(function, module).covers(function.body[-1].test.comparators[0]) is is_only_expected
