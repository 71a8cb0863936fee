"""A captured check accepts what the tests accepted, and is stricter only for a bug that needs it."""

import enum

import pytest

from failuremap.guest.literals import Writer
from tests.support.capturing import NEW, capture, checks, grades, packed, write
from tests.support.running import fmap


def made(root, program, tests, *options):
    write(root, program, tests)
    done = capture(root)
    assert (done.returncode, done.stderr) == (0, "")
    done = fmap(*NEW, *options, cwd=root)
    assert done.returncode == 0 and "left out" not in done.stderr, done.stderr
    return " ".join(checks(root).split())


def test_a_member_of_an_enum_is_written_so_that_it_comes_back():
    Odd = enum.Enum("Odd", {"A": object(), "None": [], "two words": 1})
    Side = enum.Flag("Side", "FRONT BACK")
    names, members = {"Odd": Odd, "Side": Side}, [*Odd, Side(0), Side(1), Side(3)]
    text = Writer(names).expression(members)
    assert text == "[Odd.A, Odd['None'], Odd['two words'], Side(0), Side.FRONT, Side(3)]"
    assert eval(text, names) == members


@pytest.mark.slow
def test_members_with_objects_for_values_and_empty_flags_make_a_case(tmp_path):
    program = """
        import enum
        class Sheet: pass
        class Paper(enum.Enum): SMALL, LARGE = Sheet(), Sheet()
        class Side(enum.Flag): FRONT, BACK = 1, 2
        def f(paper, sides): return {paper: sides & <<Side(3)|Side.FRONT>>}
    """
    tests = "from good.m import Paper, Side\nf(Paper.SMALL, Side(3)), f(Paper.LARGE, Side.BACK)"
    assert "solve(Paper.LARGE, Side.BACK), {Paper.LARGE: Side(0)})" in made(tmp_path, program, tests)
    wrong = "def solve(paper, sides): return {Paper.SMALL: sides & Side.FRONT}"
    assert grades(tmp_path, packed(tmp_path), wrong) == [False, False, True, False]


@pytest.mark.slow
def test_an_exception_may_come_as_the_result_is_read_only_if_the_test_reads_it(tmp_path):
    program = """
        def f(n):
            if n < 0: raise KeyError(n)
            return iter(range(<<1|0>>, n))
    """
    tests = """
        from pytest import raises
        list(f(2))
        with raises(LookupError): list(f(-1))
        with raises(KeyError): f(-2)
    """
    made(tmp_path, program, tests)
    repair = (
        "def solve(n):\n  if n == {}: raise KeyError\n  return (i if n > 0 else {}[0] for i in range(abs(n)))"
    )
    repairs = [repair.format(*parts) for parts in ((-2, "[]"), (-1, "{}"), (-2, "[0]"))]
    assert grades(tmp_path, packed(tmp_path), *repairs) == [False, False, True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reuses", "reading", "may_reuse"),
    [
        (True, "[*map(tuple, f([1, 2]))]", True),
        (False, "[*map(tuple, f([1, 2]))]", True),
        (False, "list(f([1, 2]))", False),
    ],
)
def test_an_item_counts_as_it_was_when_it_was_yielded(tmp_path, reuses, reading, may_reuse):
    program = """
        def f(items):
            seen = []
            for item in items[<<1|0>>:]:
                seen.append(item)
                yield {}
    """
    assert "[[1], [1, 2]]" in made(tmp_path, program.format("seen" if reuses else "seen[:]"), reading)
    repair = "def solve(items):\n  seen = []\n  for item in items:\n    seen += [item]\n    yield {}"
    found = grades(tmp_path, packed(tmp_path), *map(repair.format, ("seen[:]", "seen", "items")))
    assert found == [False, False, True, True, may_reuse, False]


@pytest.mark.slow
def test_objects_that_change_between_items_in_a_result_and_in_an_argument(tmp_path):
    program = """
        class State: pass
        def f(rows, node):
            state = State()
            for row in rows:
                state.last = row.pop() + <<1|0>>
                yield state, node, row
    """
    tests = """
        from node import Node
        def rows(row):
            for n in (1, 2):
                row += [n, n]
                yield row
        for _ in f(rows([]), Node(0)): pass
    """
    text = made(tmp_path, program, tests)
    assert "items_of(solve(iter([[1, 1], [1, 2, 2]]), node1))" in text
    assert "like([(_state1, node1, [1]), (_state2, node1, [1, 2])])" in text


@pytest.mark.slow
def test_the_tolerance_order_and_type_that_the_tests_ask_for(tmp_path):
    program = "def f(n): return [0.5, [{2}, {1}], 0.0, <<1|2>>][n]"
    tests = """
        from pytest import approx
        assert f(0) == approx(0.5, abs=0.01)
        assert {1} in f(1)
        assert isinstance(f(2), float)
        assert f(3) == 2
    """
    made(tmp_path, program, tests)
    answers = ("0.505, [{1}, {2}], 0.0", "0.6, [{2}, {1}], 0.0", "0.5, [{1}], 0.0", "0.5, [{2}, {1}], 0")
    repairs = [f"def solve(n): return [{text}, 2.0][n]" for text in answers]
    assert grades(tmp_path, packed(tmp_path), *repairs) == [False, False, True, True, False, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "reading", "line"),
    [
        ("return {'a': (<<0|0.0>>, n)}", "f(1)", "like({'a': (0.0, 1)}, typed=True)"),
        ("return <<n|n > 0>>", "f(1)", "like(True, typed=True)"),
        ("return <<Counter|dict>>(a=n)", "f(1)", "like({'a': 1}, typed='exactly')"),
        ("return <<dict(a=n)|defaultdict(int, a=n)>>", "f(1)", "defaultdict(None, {'a': 1}), typed=True)"),
        ("return <<-0.0|0.0>> * n", "f(1)", "repr(solve(1)), repr(0.0)"),
        ("return <<iter|list>>([n])", "f(1)", "like([1], typed=True)"),
        (
            "return <<list|iter>>([n])",
            "list(f(1))",
            "[1]) check('call, again', lambda: hasattr(solve(1), '__n",
        ),
        ("return <<([][n] for _ in 'a')|[][n]>>", "with raises(IndexError): list(f(1))", "solve(1), raises("),
        ("yield n + <<1|0>>; [][n]", "with raises(IndexError): list(f(1))", "(solve(1), 1)), like([1])"),
        ("a = []; yield <<a|a[:]>>; a += [n]", "[*f(1)]", "list(solve(1)), [[]]"),
    ],
)
def test_a_bug_that_only_a_strict_check_shows(tmp_path, body, reading, line):
    program = f"from collections import Counter, defaultdict\ndef f(n): {body}"
    assert line in made(tmp_path, program, f"from pytest import raises\n{reading}", "--attempt", "bad/m.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        f"TABLE = {[n % 900 for n in range(6_000)]}\ndef g(n): return TABLE[n]",
        "KEPT = []\ndef g(n):\n  while n % 2 == <<1|2>>: KEPT.append(bytes(99_999))\n  return n",
        "import sys\nONE = 1 if 1 < 2 else sys.exit(3)\ndef g(n): return n * ONE",
    ],
    ids=["a large program", "a stage that keeps all the memory", "a mutant that exits as it loads"],
)
def test_the_search_for_an_attempt_outlasts_any_program(tmp_path, start):
    write(tmp_path, f"{start}\ndef f(n): return g(n) + <<1|0>>")
    (tmp_path / "calls").write_text("[[1], 1]\n[[2], 2]")
    done = fmap(*NEW, "--memory", "128M", cwd=tmp_path)
    assert done.returncode == 0 and (tmp_path / "case/attempt.py").exists(), done.stderr
