import pytest

from failuremap.reading.source_view import folds

ROWS = "".join(f"    ({n}, 'label'),\n" for n in range(20))


def hidden(source):
    return [line for fold in folds(source) for line in fold.hidden]


@pytest.mark.parametrize(
    "source",
    [
        f"cases = [\n{ROWS}]\n",
        f"cases = [\n{ROWS}][N - 1]\n",
        f"for case in [\n{ROWS}]:\n    check(case)\n",
        "check('a', solve(1), 2)\n" * 22,
    ],
)
def test_a_long_table_keeps_its_first_lines(source):
    assert hidden(source) == list(range(3, 22))


@pytest.mark.parametrize(
    "source",
    [
        "cases = [\n1,\n2,\n3,\n4]\n",
        f"def solve():\n  table = [\n{ROWS}]\n",
        f"rules = [\n{ROWS} lambda: 1]\n",
        f"cases = [\n{ROWS}",
        "x = " + "(" * 5000,
        "\0",
        "\ud800",
    ],
    ids=["short", "in a function", "holds logic", "not Python", "too deep", "NUL", "surrogate"],
)
def test_the_rest_is_left_in_sight(source):
    assert hidden(source) == []
