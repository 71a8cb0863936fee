"""Hidden tests fail no right repair and catch the wrong ones, with only `valid` given.

Every repair here is model-written, and passes all of its record's checks.
"""

import textwrap
from typing import NamedTuple

import pytest

from tests.support.repairs import case, graded

INTS = "def valid(xs): return all(type(x) is int for x in xs)"
SOME_INTS = "def valid(xs): return len(xs) > 0 and all(type(x) is int for x in xs)"
TEXT = "def valid(text): return type(text) is str"
CATCHING = "def tried(*given):\n    try: return solve(*given)\n    except {}: return 'refused'\n"


class Kind(NamedTuple):
    fixed: str
    checks: str
    oracle: str
    right: list
    wrong: list
    broken: str = "return []"
    before: str = ""


SPREAD = "def solve(xs):\n    xs.sort()\n    return xs[-1] - xs[0]"
PURE_SPREAD = "return max(xs) - min(xs)"
SHORT = """if n <= sum(xs): return xs.append(-n)
{}
error = ValueError()
error.short = {}
raise error"""
KINDS = {
    "arguments that no check looks at": Kind(
        SPREAD,
        "laps = [7, 10, 4]\ncheck('a', solve(laps), 6)\ncheck('again', solve(laps), 6)",
        SOME_INTS,
        [PURE_SPREAD, "xs.reverse()\nreturn max(xs) - min(xs)"],
        ["return max(xs[:3]) - min(xs)"],
    ),
    "an argument that must be changed": Kind(
        SPREAD,
        "laps = [7, 10, 4]\ncheck('a', solve(laps), 6)\ncheck('sorted', laps, [4, 7, 10])",
        SOME_INTS,
        [f"xs[:] = sorted(xs)\n{PURE_SPREAD}"],
        [f"xs[:] = sorted(set(xs))\n{PURE_SPREAD}"],
    ),
    "an argument that must be kept, and one that need not": Kind(
        "def solve(xs, spare): return max(xs) + len(spare)",
        "laps = [7, 10, 4]\ncheck('a', solve(laps, [1]), 11)\ncheck('kept', laps, [7, 10, 4])",
        "def valid(xs, spare): return len(xs) > 0",
        ["spare.append(0)\nreturn max(xs) + len(spare) - 1"],
        ["if len(xs) > 3: xs.sort()\nreturn max(xs) + len(spare)"],
    ),
    "an object that must be kept": Kind(
        "def solve(box): return box.size + 1",
        "box = Box(2)\ncheck('a', [solve(box), box.size], [3, 2])",
        "def valid(box): return True",
        [],
        ["box.size = max(box.size, 0) or box.size - 1\nreturn box.size + 1 + (box.size < 0)"],
        before="class Box:\n    def __init__(self, size): self.size = size",
    ),
    "an argument that the expected value is made from": Kind(
        "def solve(xs): return sorted(xs)[::-1]",
        "laps = [7, 10, 4]\ncheck('a', solve(laps), sorted(laps, reverse=True))",
        INTS,
        ["xs.sort(reverse=True)\nreturn xs"],
        ["return sorted(set(xs))[::-1]"],
    ),
    "any order, in any collection": Kind(
        "def solve(xs): return [x for x in dict.fromkeys(xs) if x % 2 == 0]",
        "check('a', sorted(solve([20, 3, 2, 8])), [2, 8, 20])",
        INTS,
        ["return sorted({x for x in xs if x % 2 == 0})[::-1]", "return {x for x in xs if x % 2 == 0}"],
        ["return [x for x in xs if x % 2 == 0]", "return {x for x in xs if x and x % 2 == 0}"],
    ),
    "any order in one field alone": Kind(
        "def solve(xs): return {'first': xs[:2], 'rest': xs[2:]}",
        "got = solve([5, 1, 4, 3])\ncheck('a', [got['first'], sorted(got['rest'])], [[5, 1], [3, 4]])",
        INTS,
        ["return {'first': xs[:2], 'rest': xs[:1:-1]}"],
        ["return {'first': sorted(xs[:2])[::-1], 'rest': xs[2:]}"],
        broken="return {'first': [], 'rest': []}",
    ),
    "an order that lists of one item have not excused": Kind(
        "def solve(xs): return [x for x in xs if x > 0]",
        "check('a', solve([-1, 2]), [2])",
        INTS,
        [],
        ["return sorted(x for x in xs if x > 0)"],
    ),
    "the order of a set": Kind(
        "def solve(xs): return list(set(xs))",
        "check('a', solve([1, 2, 2, 3]), [1, 2, 3])",
        INTS,
        ["return sorted(set(xs))", "return list(dict.fromkeys(xs))"],
        ["return [x for at, x in enumerate(xs) if xs[at - 1 : at] != [x]]"],
    ),
    "floats that the checks round": Kind(
        "def solve(xs): return sum(xs) / 7",
        "check('a', round(solve([0.1, 0.2, 5.0]), 3), 0.757)\ncheck('b', round(solve([2.0]), 3), 0.286)",
        "def valid(xs): return all(abs(x) < 500 for x in xs)",
        ["return sum(x / 7 for x in xs[::-1])", "return round(sum(xs) / 7, 3)"],
        ["return sum(xs) / 7 if len(xs) % 2 else round(sum(xs) / 7, 1)"],
        broken="return 0",
    ),
    "floats that happen to be exact in the checks": Kind(
        "def solve(xs): return sum(xs) / 4",
        "check('a', solve([0.5, 1.5]), 0.5)",
        "def valid(xs): return all(abs(x) < 50 for x in xs)",
        ["import math\nreturn math.fsum(xs) / 4"],
        ["return round(sum(xs) / 4, 3)"],
    ),
    "floats whose last bit is the bug": Kind(
        "def solve(xs):\n    import math\n    return math.fsum(xs)",
        "check('a', solve([0.1] * 10), 1.0)",
        "def valid(xs): return all(abs(x) < 50 for x in xs)",
        ["from fractions import Fraction\nreturn float(sum(map(Fraction, xs)))"],
        ["from decimal import Decimal\nreturn float(sum(Decimal(str(x)) for x in xs))"],
        broken="def solve(xs):\n    total = 0.0\n    for x in xs: total += x\n    return total",
    ),
    "any subclass of the exception that the checks catch": Kind(
        "def solve(raw): return raw.decode('ascii')",
        CATCHING.format("ValueError") + "check('a', [tried(b'up'), tried(b'f\\xb0')], ['up', 'refused'])",
        "def valid(raw): return True",
        ["if not raw.isascii(): raise type('Bad', (ValueError,), {})\nreturn raw.decode()"],
        ["if not raw.isascii(): raise (ValueError if raw[-1] > 127 else KeyError)\nreturn raw.decode()"],
    ),
    "an exception that the reference happens to raise": Kind(
        "def solve(xs):\n    assert len(xs) != 2\n    if 0 in xs: raise ValueError\n    return max(xs)",
        CATCHING.format("ValueError") + "check('a', [tried([1, 5, 2]), tried([0])], [5, 'refused'])",
        INTS,
        ["if 0 in xs: raise ValueError\nreturn max(xs, default=None)"],
        ["if xs[:1] == [0]: raise ValueError\nreturn max(xs)"],
    ),
    "letters beyond ASCII": Kind(
        "def solve(text): return sum(map(str.isalpha, text))",
        "check('a', solve('an Eye, or 2'), 7)",
        TEXT,
        ["return sum('a' <= letter <= 'z' for letter in text.lower())"],
        ["return sum('A' <= letter <= 'z' for letter in text)"],
    ),
    "the empty input": Kind(
        "def solve(text): return text[:1].upper() + text[1:]",
        "check('a', solve('the kettle is on again'), 'The kettle is on again')",
        TEXT,
        ["return text and text[0].upper() + text[1:]"],
        ["return text[0].upper() + text[1:]"],
    ),
    "optional arguments, whose defaults valid does not repeat": Kind(
        "def solve(n, base=10, *, shift=0): return n % base + shift",
        "check('a', [solve(121, 10, shift=0), solve(15, 8, shift=1)], [1, 8])",
        "def valid(n, base, shift): return n >= 0 and base >= 2",
        ["return divmod(n, base)[1] + shift"],
        [
            f"def solve(n, {rest}): return n % base + shift"
            for rest in ("base=16, shift=0", "base=10, shift=1")
        ],
    ),
    "a result that no check looks at": Kind(
        "def solve(xs):\n    xs.sort(key=lambda x: x == 0)\n    return xs",
        "row = [0, 3, 1]\nsolve(row)\ncheck('a', row, [3, 1, 0])",
        INTS,
        ["xs[:] = [x for x in xs if x] + [0] * xs.count(0)"],
        ["xs[:] = [x for x in xs if x] + [0] * (0 in xs)"],
    ),
    "what is printed, where the checks read it": Kind(
        "def solve(n): print('*' * n)",
        "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as text: solve(2)\n"
        "check('a', text.getvalue(), '**\\n')",
        "def valid(n): return n >= 0",
        ["print(''.ljust(n, '*'))\nreturn n"],
        ["print('*' * max(n, 1))"],
    ),
    "a number in a text, at a bound of the reference": Kind(
        "def solve(text): return text.isdigit() and len(text) == 4 and int(text) <= 2359",
        "check('a', [solve('0830'), solve('2710')], [True, False])\ncheck('b', solve('x'), False)",
        TEXT,
        ["return text.isdigit() and len(text) == 4 and text < '2360'"],
        ["return text.isdigit() and len(text) == 4 and text <= '2360'"],
    ),
    "an exception's field, and an argument after it": Kind(
        "def solve(xs, n):\n    if n > sum(xs):\n        error = ValueError()\n"
        "        error.short = n - sum(xs)\n        raise error\n    xs.append(-n)",
        "row, short = [3], None\ntry: solve(row, 4)\nexcept ValueError as error: short = error.short\n"
        "check('a', [short, list(row)], [1, [3]])\nsolve(row, 2)\ncheck('b', row, [3, -2])",
        "def valid(xs, n): return n > 0",
        [],
        [SHORT.format("pass", "1"), SHORT.format("xs.sort()", "n - sum(xs)")],
    ),
    "iterators as arguments, and within the result": Kind(
        "def solve(items): return [[x, x] for x in items]",
        "check('a', [list(pair) for pair in solve(iter([3, 7]))], [[3, 3], [7, 7]])",
        "def valid(items): return True",
        ["return (iter([x, x]) for x in items)", "return [iter([x, x]) for x in items]"],
        ["return [[x, abs(x)] for x in items]"],
    ),
    "a callback that only the checks define": Kind(
        "def solve(xs, key): return sorted(xs, key=key)",
        "SHIFT = [2]\ndef distance(x): return abs(x - SHIFT[0])\n"
        "check('a', solve([9, 2, 4], distance), [2, 4, 9])",
        "def valid(xs, key): return True",
        ["xs.sort(key=key)\nreturn xs"],
        ["return sorted(xs)"],
    ),
    "the shapes of a tree": Kind(
        "def solve(node): return node and (solve(node.left) or 0) + (solve(node.right) or 0) + 1",
        "check('a', [solve(Node(Node(), Node())), solve(Node())], [3, 1])",
        "def valid(node): return node is not None",
        [],
        ["return 1 + solve(node.left) + solve(node.right) if node.left and node.right else 1"],
        before="class Node:\n    def __init__(self, left=None, right=None):\n"
        "        self.left, self.right = left, right",
    ),
    "many right answers, of which the checks see one": Kind(
        "def solve(xs): return xs.index(max(xs))",
        "rows = [[1, 2], [3], [5, 1], [2, 0, 1], [4, 4]]\n"
        "for row in rows: check('a', dict(enumerate(row)).get(solve(list(row))), max(row))",
        SOME_INTS,
        ["return max(range(len(xs)), key=lambda at: (xs[at], at))"],
        ["return xs.index(max(xs[:3]))"],
        broken="return 0",
    ),
    "one weak check, which excuses no wrong answer": Kind(
        "def solve(xs): return sorted(xs)",
        "for x in range(5): check('a', solve([x + 1, x]), [x, x + 1])\ncheck('b', len(solve([2, 3, 1])), 3)",
        INTS,
        [],
        ["return xs[::-1]"],
    ),
    "truth alone": Kind(
        "def solve(xs): return __import__('re').search(r'\\b0', str(xs))",
        "check('a', [bool(solve([1, 0])), bool(solve([2]))], [True, False])",
        INTS,
        ["return xs.count(0)"],
        ["return xs.count(0) == 1"],
    ),
    "many right answers": Kind(
        "def solve(n): return [0, n]",
        "check('a', [sum(solve(n)) for n in (4, 9)], [4, 9])",
        "def valid(n): return n >= 0",
        ["return [n // 2, n - n // 2]"],
        ["return {4: [1, 3], 9: [4, 5]}.get(n, [0, 0])", "return {4: [0, 4], 9: [0, 9]}.get(n, [n, n])"],
    ),
    "a generator that reuses its item, and returns a value": Kind(
        "def solve(n):\n    row = []\n    for x in range(n):\n        row[:] = [x]\n        yield row\n"
        "    return n % 4",
        "def read(items):\n    rows = []\n    try:\n        while True: rows.append(list(next(items)))\n"
        "    except StopIteration as end: return [rows, end.value]\n"
        "check('a', read(solve(1)), [[[0]], 1])",
        "def valid(n): return 0 <= n < 20",
        ["yield from ([x] for x in range(n))\nreturn n % 4"],
        ["yield from [[n - 1]] * n\nreturn n % 4", "yield from ([x] for x in range(n))\nreturn n % 2"],
        broken="def solve(n): yield []",
    ),
    "an exception at the call or among the items": Kind(
        "def solve(n):\n    if n < 0: raise ValueError\n    return iter(range(n))",
        "def tried(n):\n    try: return list(solve(n))\n    except ValueError: return 'refused'\n"
        "check('a', [tried(2), tried(-1)], [[0, 1], 'refused'])",
        "def valid(n): return n < 50",
        ["if n < 0: raise ValueError\nyield from range(n)"],
        ["if n == -1: raise ValueError\nyield from range(n)"],
    ),
    "a coroutine": Kind(
        "async def solve(grams): return 2 if grams <= 100 else 5",
        "import asyncio\ncheck('a', [asyncio.run(solve(x)) for x in (10, 200)], [2, 5])",
        "def valid(grams): return grams > 0",
        ["async def solve(grams): return 5 if grams > 100 else 2"],
        ["async def solve(grams): return 5 if grams >= 100 else 2"],
    ),
    "a slower method": Kind(
        "def solve(n):\n    a, b = 0, 1\n    for _ in range(n): a, b = b, a + b\n    return a",
        "check('a', [solve(1), solve(10)], [1, 55])",
        "def valid(n): return n >= 0",
        ["return n if n < 2 else solve(n - 1) + solve(n - 2)"],
        ["while not n: pass\nreturn round(1.618033988749895 ** n / 5 ** 0.5)"],
    ),
}
QUICK = (
    "arguments that no check looks at",
    "any order, in any collection",
    "floats that the checks round",
    "any subclass of the exception that the checks catch",
    "the empty input",
)


def as_a_function(kind, code):
    if code.startswith(("def ", "async ")):
        return code
    return f"{kind.fixed.partition(':')[0]}:\n{textwrap.indent(code, '    ')}"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in KINDS]
)
def test_each_kind(tmp_path, name):
    kind = KINDS[name]
    broken = as_a_function(kind, kind.broken)
    record = case(
        "FT-1", kind.checks, before=kind.before, broken=broken, fixed=kind.fixed, oracle=kind.oracle
    )
    repairs = [as_a_function(kind, code) for code in (kind.fixed, *kind.right, *kind.wrong)]
    grades = graded(tmp_path, record, *repairs, timeout=3)
    assert [grade.reason for grade in grades if not grade.passed_variants or grade.oracle_fault] == []
    assert {grade.basis for grade in grades} == {"extra", "reference" if "many right" in name else "extra"}
    wanted = [True] * (1 + len(kind.right)) + [False] * len(kind.wrong)
    assert [grade.solved for grade in grades] == wanted, [grade.reason for grade in grades]
