"""How a page finds and shows what differs."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failuremap.record.grids import as_grid, as_grids
from failuremap.site.marked_differences import abridged, hunks, marked


@given(*[st.text("a1 ,", max_size=8)] * 2, st.integers(0, 400))
def test_a_difference_is_marked_however_late_it_comes(old, new, length):
    texts = [f"[{'0, ' * length}{text}]" for text in (old, new)]
    both = marked(*texts)
    assert ["".join(piece.text for piece in pieces) for pieces in both] == texts
    in_view = [piece for pieces in both for piece in abridged(pieces, 180)]
    assert any(piece.differs for piece in in_view) == (old != new)


def calls_made(function, *arguments):
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("changed", [lambda row: row % 2, lambda row: row % 7 == 0, lambda row: True])
def test_the_work_of_a_diff_grows_with_the_rows_and_no_faster(changed):
    def work(rows):
        old = "\n".join(f"row{row}" for row in range(rows))
        new = "\n".join(f"new{row}" if changed(row) else f"row{row}" for row in range(rows))
        return calls_made(hunks, old, new)

    assert work(1_600) < 4.5 * work(400)


@pytest.mark.parametrize(
    "value",
    [
        ["#.", ".#"],
        [".oo...", "o..o.o"],
        ["010", "101", "010"],
        ["0123012301"] * 4,
        ["012012", "201201", "120120"],
        ["AAABBBCC", "AADDBBCC", "EEDDDFFC", "EEEDFFFF"],
        [str(7**power)[:10] for power in range(20, 30)],
        [[0, 1], [True, None]],
        [[1, 2, 3], [4, 5, 6]],
        [["#", "."], [".", "#"]],
    ],
)
def test_what_is_a_grid(value):
    assert as_grid(value)


@pytest.mark.parametrize(
    "value",
    [
        ["2030-07-12 13:00", "2030-07-13 13:00", "2030-07-14 13:00"],
        [f"2030-07-{day}T00:00:00Z" for day in range(10, 30)],
        ["09:00", "10:00"],
        ["10.0.0.12", "10.0.10.2"],
        ["1000", "2000", "3000"],
        ["(1, 2)", "(3, 4)"],
        ["a\u2026"] * 3,
        ["TypeError"] * 20,
        ["true"] * 8,
        ["ok", "no"] * 4,
        ["9f86d081", "60303ae2", "fd61a03a"],
        ["#.", "#"],
        ["##"],
        [[2, 0], [2, 1]],
        [["ab", 1, 2], ["cd", 3, 4]],
        [[2, 0.0, 9.0], [4, -2.0, 13.0]],
        [[[1], [2]], [[3], [4]]],
        [[123456, 1, 2], [2, 3, 4]],
    ],
)
def test_what_is_no_grid(value):
    assert as_grid(value) is None


def test_a_value_is_a_grid_beside_one_that_plainly_is():
    plain, doubtful = ["0101010101"] * 4, ["0123456789"] * 4
    assert as_grid(doubtful) is None
    assert [bool(grid) for grid in as_grids(doubtful, plain, "no rows")] == [True, True, False]
    assert as_grids(doubtful, doubtful) == [None, None]


def marks_in(old, new):
    (lines,) = hunks(old, new)
    return [(line.sign, piece.text) for line in lines for piece in line.pieces if piece.differs]


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("f(g(-1), a.b - a.c)", "f(start, max(0, a.b - a.c))", ["g", "-1)", "start, max", "0", ")"]),
        ("total = add(\n    first, second)", "total = add(first, third)", ["second", "third"]),
        ("        return x + 1", "            return x + 1", ["    "]),
        ("del self.items[: -self.size]", "raise Full(limit, [0])", []),
    ],
)
def test_what_has_not_changed_is_not_marked(old, new, marks):
    assert [text for _, text in marks_in(old, new)] == marks
