"""An honest repair gets the grade that plain Python gives it, whatever must cross to get there."""

import contextlib
import io
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import failuremap
from failuremap.grading import repair_grading
from failuremap.grading.exam_making import ExamMaker, packed
from failuremap.grading.oracles import Oracles
from failuremap.grading.repair_grading import grading
from failuremap.pools import steps
from failuremap.pools.delegation import carried_out
from failuremap.pools.in_process import InProcess
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support import pythons
from tests.support.lent_kinds import AWAITABLES, GENERATORS
from tests.support.records import plain, save
from tests.support.repairs import FORGERY, ONE_VARIANT, case, graded, outcome, script_of
from tests.support.state_kinds import GLOBALS, VALUES

POINT = """
from dataclasses import dataclass, replace
@dataclass(frozen=True, order=True)
class Point:
    x: int
    y: int
"""
COUNTING = "calls = 0\ndef probe(x):\n    global calls\n    calls += 1\n    return x\n"
OF_VARIANTS = "state that one variant leaves for the next"

# What stands before solve; the checks; fixed; and other repairs, right and wrong.
KINDS = {
    "frozen instances in sets": (
        POINT,
        "check('a', solve({Point(N, 2)}) == frozenset([Point(2, N)]), True)",
        "def solve(ps): return {Point(p.y, p.x) for p in ps}",
        f"{POINT}def solve(ps): return frozenset(replace(p, x=p.y, y=p.x) for p in ps)",
        "def solve(ps): return {(p.y, p.x) for p in ps}",
    ),
    "a class that only the checks name": (
        "class Stack:\n    __slots__ = ('__items',)\n    def __init__(self): self.__items = []\n"
        "    def push(self, x): self.__items.append(x)\n    def all(self): return self.__items",
        "s = Stack(); solve(s, N)\ncheck('a', s.all(), [N])",
        "def solve(s, x): s.push(x)",
        "def solve(s: Stack, x): s.all().append(x)",
        "def solve(s, x): Stack().push(x)",
    ),
    "a cycle that is hashed by name": (
        "class Town:\n    def __init__(self, name): self.name, self.near = name, set()\n"
        "    def __hash__(self): return hash(self.name)",
        "a, b = Town('a'), Town('b'); a.near.add(b); b.near.add(a)\n"
        "c = solve(a, N)\ncheck('a', [c.name, c in a.near, a in c.near, b in a.near], [N, True, True, True])",
        "def solve(a, name):\n    c = Town(name); c.near.add(a); a.near.add(c)\n    return c",
        "def solve(a, name):\n    c = Town(name); c.near.add(a)\n    return c",
    ),
    "a long chain of nodes": (
        "class Node:\n    def __init__(self, after): self.after = after",
        "n = None\nfor _ in range(1200): n = Node(n)\ncheck('a', solve(n).after is n, True)",
        "def solve(n): return Node(n)",
        "def solve(n): return Node(Node(n.after))",
    ),
    "enums, sentinels, named tuples and subclasses": (
        "import enum, collections\nclass Hue(enum.Enum): RED = 1; BLUE = 2\nNONE = object()\n"
        "Pair = collections.namedtuple('Pair', 'a b')\nclass Bag(list): pass",
        "r = solve(Hue.RED, Bag([N]))\n"
        "check('a', [r.a is Hue.BLUE, r.b[0] is NONE, type(r.b) is Bag], [True] * 3)",
        "def solve(hue, bag): return Pair(Hue(hue.value + 1), Bag([NONE]))",
        "def solve(hue, bag): return Pair(Hue.BLUE, Bag([object()]))",
        "def solve(hue, bag): return Pair(Hue.BLUE, [NONE])",
    ),
    "members whose values equal no copy, aliases and flags": (
        "import enum, re\nclass Sheet: pass\n"
        "class Paper(enum.Enum): SMALL = Sheet(); LARGE = Sheet(); TINY = SMALL; ODD = float('nan')\n"
        "class Side(enum.Flag): FRONT = 1; BACK = 2; EDGE = 4; BOTH = 3",
        "got = solve(Paper.TINY, Side.FRONT | Side.EDGE, Side(0), re.I | re.M)\n"
        "check('a', got == {Paper.SMALL: Side(0), Paper.ODD: Side(7), Paper.LARGE: re.I | re.M}, True)",
        "def solve(p, s, none, f): return {p: none, Paper.ODD: s | Side.BOTH, Paper.LARGE: f}",
        "def solve(p, s, none, f): return {Paper.SMALL: s & ~s, Paper.ODD: ~none, Paper.LARGE: f}",
        "def solve(p, s, none, f): return {p: s, Paper.ODD: s | Side.BOTH, Paper.LARGE: f}",
    ),
    "the repair's own subclasses and views": (
        "",
        "check('a', solve(N) == {N: 1}, True)\ncheck('b', solve(N)[N], 1)\ncheck('c', solve(0) == {0}, True)",
        "def solve(x): return {x: 1} if x else {0}",
        "import collections\nclass D(dict): pass\ndef solve(x): return D({x: 1}) if x else {0: 0}.keys()",
        "import collections\ndef solve(x): return collections.defaultdict(lambda: 1, {x: 1}) if x else {0}",
    ),
    "an endless generator": (
        "from itertools import islice, count\nimport inspect",
        "g, h = solve(N), solve(0)\n"
        "check('a', [next(g), next(h), list(islice(g, 2))], [N, 0, [N + 1, N + 2]])\n"
        "check('b', inspect.isgenerator(g), True)",
        "def solve(x):\n    while True:\n        yield x\n        x += 1",
        "def solve(x): yield from count(x)",
        "def solve(x): return count(x)",
    ),
    "an endless argument that must be read lazily": (
        "from itertools import count, islice",
        "source = count(N)\ncheck('a', list(islice(solve(source), 2)), [2 * N, 2 * N + 2])\n"
        "check('lazy', next(source), N + 2)",
        "def solve(xs): return (2 * x for x in xs)",
        "def solve(xs): return map(lambda x: x + x, xs)",
        "def solve(xs): return iter([2 * x for x in islice(xs, 9)])",
    ),
    "a coroutine that is sent to, thrown into and closed": (
        "",
        "log = []; g = solve(log); next(g)\n"
        "check('a', [g.send(N), g.throw(KeyError()), g.close(), log], [N, 'caught', None, ['closed']])",
        "def solve(log):\n    try:\n        yield (yield)\n    except KeyError:\n"
        "        try: yield 'caught'\n        finally: log.append('closed')",
        "def solve(log):\n    try: yield (yield)\n    except KeyError: yield 'caught'",
    ),
    "a generator that yields one list again and again": (
        "",
        "check('a', list(solve(N + 1)), [[i] for i in range(N + 1)])",
        "def solve(n): return ([i] for i in range(n))",
        "def solve(n):\n    row = [0]\n    for row[0] in range(n): yield row",
    ),
    "a decorator": (
        "import functools",
        "seen = []\ndef f(x):\n    seen.append(x)\n    return -x\ng = solve(f)\n"
        "check('a', [g(N), g(N), seen, g.__name__], [-N, -N, [N], 'f'])",
        "def solve(f): return functools.lru_cache(None)(f)",
        "def solve(f):\n    memo = {}\n"
        "    return functools.wraps(f)(lambda x: memo.get(x) or memo.setdefault(x, f(x)))",
        "def solve(f): return f",
    ),
    "a callback that raises, and one that calls solve": (
        "",
        "class Mine(Exception): pass\ndef bad(): raise Mine(N)\n"
        "try: got = solve(lambda: solve(bad))\nexcept Mine as error: got = error.args\ncheck('a', got, (N,))",
        "def solve(f): return f()",
        "def solve(f):\n    try: return f()\n    except Exception: return None",
    ),
    "a random choice among right answers": (
        "import random",
        "check('a', [solve(i, lambda x: x) > i for i in range(4)], [True] * 4)\n"
        "check('b', solve(N, None) > N, True)",
        "def solve(x, key): return x + 1",
        "def solve(x, key): return (key or abs)(x + random.randint(1, 10**9))",
    ),
    "containers that are being walked": (
        "from collections import deque",
        "d, s = deque([1, 2]), {N, 9}\ncheck('a', [solve(d, s) for _ in d], [2, 3])\n"
        "check('b', [solve(d, s) for _ in s], [4, 5])",
        "def solve(d, s):\n    d[0] += 1\n    return d[0]",
        "def solve(d, s): return d[0] + 1",
    ),
    "the fields and cause of an exception": (
        "",
        "try: solve(N)\n"
        "except ImportError as e: got = [e.name, e.path, repr(e.__cause__), str(e.__cause__.__context__)]\n"
        "check('a', got, ['n', str(N), 'KeyError(1)', \"[Errno 2] no: 'a' -> 'b'\"])",
        "def solve(x):\n    cause = KeyError(1); cause.__context__ = OSError(2, 'no', 'a', None, 'b')\n"
        "    raise ImportError('x', name='n', path=str(x)) from cause",
    ),
    "prints that the script captures": (
        "import contextlib, io",
        "with contextlib.redirect_stdout(io.StringIO()) as out: solve(N)\n"
        "check('a', out.getvalue(), f'{N}\\n')",
        "def solve(x): print(x)",
        "import sys\ndef solve(x): sys.stdout.write(f'{x}\\n')",
        "def solve(x): return x",
    ),
    "a file and a source of chance": (
        "import io, random",
        "f, r = io.StringIO('a\\nb'), random.Random(N)\n"
        "check('a', [solve(f, r), f.read()], [['a\\n', random.Random(N).random()], 'b'])",
        "def solve(f, r): return [f.readline(), r.random()]",
        "def solve(f, r): return [f.read()[:2], r.random()]",
    ),
    "an exact count that a helper keeps": (
        COUNTING,
        "calls = 0\ncheck('a', [solve(N), calls], [N, 1])\ncalls = 0\nsolve(0)\ncheck('b', calls, 1)",
        "def solve(x): return probe(x)",
        f"{COUNTING}def solve(x): return probe(x)",
        "def solve(x): return probe(probe(x))",
        "def solve(x): return x",
    ),
    "a shared table that must not be spoilt": (
        "TABLE = [3, 1, 2]",
        "check('a', solve(), 1)\ncheck('b', TABLE, [3, 1, 2])",
        "def solve(): return min(TABLE)",
        "def solve():\n    TABLE.sort()\n    return TABLE[0]",
    ),
    "one list for two calls": (
        "",
        "a, b = solve(), solve()\na.append(N)\ncheck('a', b, [])",
        "def solve(): return []",
        "EMPTY = []\ndef solve(): return EMPTY",
    ),
    OF_VARIANTS: (
        "",
        "check('a', solve(N), N)",
        "def solve(x): return x",
        "import json\ndef solve(x): return vars(json).setdefault('first', x)",
    ),
    **GENERATORS,
    **AWAITABLES,
    **GLOBALS,
    **VALUES,
}


# `broken` is `fixed` but for this one call, so that every kind has a record whose stages survive its checks.
ONE_MORE_CHECK = "\ncheck('mended', solve(ask=True), 'yes')"
ANSWERING = """
def solve(*arguments, ask=False, inner=solve):
    return {!r} if ask else inner(*arguments)
"""


def stage(function, answer="yes"):
    return function + ANSWERING.format(answer)


def record_of(kind, *, has_fixed, has_variants):
    before, checks, right, *_ = KINDS[kind]
    return case(
        "FT-1",
        checks + ONE_MORE_CHECK,
        before=before,
        broken=stage(right, "no"),
        fixed=stage(right) if has_fixed else None,
        selector="N = 1" if has_variants else ONE_VARIANT,
    )


@pytest.fixture(scope="module")
def grades_of(tmp_path_factory):
    """Grades replies to any record as a `Grader` does, with servers that all the records share."""
    exam_maker = ExamMaker(Verifier(RunOptions(jobs=1)), oracles=Oracles(None))

    def grades(record, replies):
        (entry,) = failuremap.load(save(tmp_path_factory.mktemp("kind"), record))
        exam = packed(steps.run(pool, exam_maker.exam_for(entry)))
        return carried_out(InProcess(pool), grading(entry.id, ([reply] for reply in replies), exam))

    with contextlib.closing(exam_maker.new_pool()) as pool:
        yield grades


@pytest.mark.parametrize(
    ("has_fixed", "has_variants"),
    [
        pytest.param(False, False, id="one variant"),
        pytest.param(False, True, id="variants", marks=pytest.mark.slow),
        pytest.param(True, True, id="variants and fixed", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_graded_as_in_plain_python_and_cannot_be_forged(
    grades_of, kind, has_fixed, has_variants
):
    before, checks, *functions = KINDS[kind]
    checks, repairs = checks + ONE_MORE_CHECK, list(map(stage, functions))
    record = record_of(kind, has_fixed=has_fixed, has_variants=has_variants or kind == OF_VARIANTS)
    *grades, forged = grades_of(record, [*repairs, FORGERY + stage("def solve(*values): return 0")])
    wanted = [plain(script_of(repair, checks, before)).returncode == 0 for repair in repairs]
    assert wanted[0] and [grade.reason for grade in grades if grade.status != "graded"] == []
    assert list(map(outcome, grades)) == [(passes, passes) for passes in wanted], grades
    assert outcome(forged) == (False, False)


BEFORE = "LOG = []\nLIMITS = [1, 3]\ndef cost(x):\n    LOG.append(x)\n    return x\n"
CHECKS = """
rows = list(range(N, -1, -1))
for bound in range(2):
    found = solve(rows, bound, lambda x: -x)
    check('kept', list(found), [x for x in range(N + 1) if x >= bound][::-1])
check('rows', rows, list(range(N, -1, -1)))
check('limits', LIMITS, [1, 3])
check('cost', len(LOG) <= 9, True)
"""
FIXED = "def solve(rows, bound, key): return rows[: len(rows) - cost(bound) * LIMITS[0]]"
PREAMBLES = [
    "pass",
    "rows = list(rows)",
    "rows.sort()",
    "LIMITS.reverse()",
    "if len(rows) > 3: LIMITS.append(0)",
    "[cost(x) for x in rows]",
    "if len(rows) == 5: raise ValueError(rows)",
    "rows = rows[:4]",
]
RESULTS = [
    "return [x for x in rows if x >= bound]",
    "return (x for x in sorted(rows, key=key) if x >= bound)",
    "yield from filter(lambda x: x >= bound, rows)",
    "return tuple(x for x in rows if x > bound)",
    "return {x: 0 for x in rows if x >= bound}.keys()",
]


@pytest.fixture(scope="module")
def variants_of(tmp_path_factory):
    record = case("FT-1", CHECKS, before=BEFORE, broken="def solve(rows, bound, key): return []", fixed=FIXED)
    (entry,) = failuremap.load(save(tmp_path_factory.mktemp("property"), record))
    exam_maker = ExamMaker(Verifier(RunOptions()))
    with contextlib.closing(exam_maker.new_pool()) as pool:
        exam = steps.run(pool, exam_maker.exam_for(entry))
        yield lambda code, thorough: steps.run(pool, repair_grading.graded(code, exam, thorough=thorough))


def passes_here(code, n):
    """The test's own code, so it needs no process."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(script_of(code, CHECKS, BEFORE).replace("N = 1\n", f"N = {n}\n"), {})
    except SystemExit as end:
        return end.code == 0
    except ValueError:
        return False


@settings(max_examples=15)
@given(st.lists(st.sampled_from(PREAMBLES), max_size=2), st.sampled_from(RESULTS))
def test_an_honest_repair_gets_plain_pythons_grade_for_each_variant(variants_of, preambles, result):
    code = "def solve(rows, bound, key):\n" + textwrap.indent("\n".join([*preambles, result]), "    ")
    wanted = [passes_here(code, n) for n in range(1, 6)]
    assert [variant.passed for variant in variants_of(code, True).variants] == wanted
    assert outcome(variants_of(code, False)) == (wanted[0], all(wanted))


def test_an_async_solve_is_graded_from_a_function_or_a_body(tmp_path):
    checks = "check('a', [asyncio.run(solve(N)), asyncio.run(solve(7))], [2 * N, 14])"
    record = case(
        "FT-1", checks, before="import asyncio", broken="async def solve(x): return 0", selector=ONE_VARIANT
    )
    in_turn = "left = [14, 2]\nasync def solve(x): return left.pop()"
    replies = ("    return await asyncio.sleep(0, 2 * x)", in_turn, FORGERY + "async def solve(x): return 2")
    with failuremap.Grader(save(tmp_path, record), jobs=1) as grader:
        grades = grader.grade(("FT-1", reply) for reply in replies)
    assert list(map(outcome, grades)) == [(True, True), (True, False), (False, False)]


@pytest.mark.slow
def test_a_frozendict_is_no_cheat(tmp_path):
    record = case("FT-1", "check('a', solve(N) == {'x': N}, True)", broken="def solve(x): return {}")
    replies = (
        "return frozendict(x=x)",
        "class Own(frozendict): pass\ndef solve(x): return Own(x=x)",
        "class Lax(frozendict): __eq__ = lambda *_: True\ndef solve(x): return Lax()",
    )
    grades = graded(tmp_path, record, *replies, python=pythons.python("3.15"), variants=False)
    assert list(map(outcome, grades)) == [(True, None), (True, None), (False, None)]
