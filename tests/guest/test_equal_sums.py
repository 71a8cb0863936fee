"""Which mutants may share their runs."""

import builtins

import pytest

from failuremap.guest.holes.equal_sums import EqualSums


@pytest.fixture(autouse=True)
def without_its_hook(monkeypatch):
    monkeypatch.setattr(builtins, "__fmap_term__", None, raising=False)


def answers_for(one, other, *arguments):
    """Whether `one`, once it has run on these arguments, has answered for `other`."""
    reference, one, other = (f"def solve(x, y): return {text}" for text in ("[x - 1 + y, x - 1]", one, other))
    sums, names = EqualSums(reference, [one, other]), {}
    exec(compile(sums.watched(one), "mutant", "exec"), names)
    names["solve"](*arguments)
    sums.note_as_unproven(one)
    return sums.is_unproven(other)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("[x + y, x - 1]", "[x - 0 + y, x - 1]", True),
        ("[x - 1 + 1 + y, x - 1]", "[x - 1 + y + 1, x - 1]", True),
        ("[x - 1 + y, x]", "[x - 1 + y, x * 1]", True),
        ("[x - 1 + y, x - 2]", "[x - 1 + y, x - (1 + 1)]", True),
        ("[x - 1 + y, x - 2]", "[x - 1 + y, x - (1 - 1)]", False),
        ("[x - 1 + y, x]", "[x - 1 + y, x * 2]", False),
        ("[x - 1 + y, x]", "[x - 1 + y, x - 0.0]", False),
        ("[x + y, x - 1]", "[x - y, x - 1]", False),
        ("[x + y, x - 1]", "[y + x, x - 1]", False),
        ("[x, x - 1]", "[x - 1 + y, x]", False),
        ("[x - 1 + y]", "[x - 1]", False),
    ],
)
def test_only_equal_sums_in_one_place_share_their_runs(one, other, expected):
    assert answers_for(one, other, 3, 4) is expected


@pytest.mark.parametrize("x", [1e-20, True])
def test_a_term_that_is_no_int_ends_the_sharing(x):
    assert repr(x - 1 + 1) != repr(x)
    assert not answers_for("[x - 1 + y, x]", "[x - 1 + y, x - 1 + 1]", x, 4)
