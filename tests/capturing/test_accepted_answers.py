"""What is read from a test's source about the answers that it accepts."""

import ast

import pytest

from failuremap.capturing.accepted_answers import CallSites

ANY_ORDER, UNREAD, KEPT = {"in_any_order": True}, {"is_unread": True}, {"is_kept": True}
CASES = {
    "assert f(1) == [1]": {},
    "assert other(1) == set()": {},
    "assert set(m.f(1)) == {1}": ANY_ORDER,
    "from m import f as g; assert 1 in g(1)": ANY_ORDER,
    "r = list(f(1))\nassert len(r) == 2 and sorted(r) == [1, 2], r": ANY_ORDER | KEPT,
    "self.assertCountEqual(f(1), [1])": ANY_ORDER,
    "r = f(1)\nassert set(r) == {1}\nr = f(2)\nassert r[0]": ANY_ORDER,
    "r = f(1)\nassert set(r) == {1} and r[0] == 1": {},
    "assert sorted(f(1), key=len) == []": KEPT,
    "assert set(f(1)) == {1} and f(2) == [2]": {},
    "assert f(1) in (1, 2)": {},
    "assert [list(item) for item in f(1)]": {},
    "assert f(1) == pytest.approx(2)": {"within": 2e-6, "margin": 2e-12},
    "assert approx(2, abs=0.25) == f(1)[0]": {"margin": 0.5},
    "assert f(1) == approx(2, rel=unknown)": {},
    "assert f(1) != approx(2)": {},
    "assert math.isclose(f(1), 2, rel_tol=0.25)": {"within": 0.5},
    "self.assertAlmostEqual(f(1), 2, 2)": {"margin": 0.01},
    "self.assertAlmostEqual(f(1), 2, delta=1)": {"margin": 2},
    "assert abs(f(1) - 2) < 0.25": {"margin": 0.5},
    "r = f(1)\nassert r == approx(2)\nassert r <= 2": {},
    "r = f(1)\nassert r == 0 and isinstance(r, float)": {"type": "float"},
    "assert type(f(1)) is int": {"type": "int"},
    "assert f(1) is True": {"type": "bool"},
    "assert isinstance(f(1), (int, float))": {},
    "assert isinstance(f(1), int) or other": {},
    "with pytest.raises(LookupError): f(1)": UNREAD | {"caught": ["LookupError"]},
    "with raises((KeyError, m.Refusal)): list(f(1))": KEPT | {"caught": ["KeyError", "Refusal"]},
    "with raises(LookupError) as caught: f(1)": UNREAD,
    "self.assertRaises(KeyError, f, 1)": UNREAD | {"caught": ["KeyError"]},
}


@pytest.mark.parametrize(("source", "usage"), CASES.items())
def test_the_usage_of_the_call_on_the_first_line(source, usage):
    assert CallSites(ast.parse(source), "f").usage_at(1) == usage
