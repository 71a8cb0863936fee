"""Which program the audit takes for the reference, and which mistakes it makes in it."""

import ast
import asyncio
import decimal
import gc
import json
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest

from failuremap.grading.reference import observe_of, of_a_stage, of_an_oracle
from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.script_parts import Parts, Script
from failuremap.guest.mutation.mutants import constants_in, mutants_of
from failuremap.guest.mutation.operators import MISTAKES
from failuremap.guest.mutation.repair_edits import REPAIR_EDITS
from failuremap.guest.mutation.step_meter import metered
from tests.support import pythons
from tests.support.records import ROOT, save
from tests.support.repairs import case, script_of
from tests.support.running import fmap, strict_json


def outcomes(calls, *sources):
    """What each call gives once the sources have run in turn. They are ours, so need no sandbox."""
    names, found = {"asyncio": asyncio, "__name__": "program"}, []
    with decimal.localcontext():
        for source in sources:
            exec(compile(source, "program", "exec", dont_inherit=True), names)
    for call in calls:
        try:
            found.append(eval(call, names))
        except Exception as error:
            found.append(f"raises {type(error).__name__}")
    return found


def matching(*cases):
    return "def solve(x):\n    match x:\n" + "".join(f"        case {text}\n" for text in cases)


def catching(kinds):
    return f"def solve(x):\n    try:\n        return int(x)\n    except{kinds}:\n        pass\n"


LATER = "async def later(items):\n    for item in items:\n        yield item\n"
# A program, the calls that its checks make, a call that they lack, and what a mutant should give for that.
HOLES = {
    "alternative": (matching("'yes' | 'y': return 'a'"), ["'yes'", "''"], "'y'", None),
    "nested alternative": (matching("['go', None | 'n']: return 'a'"), ["['go', 'n']"], "['go', None]", None),
    "case": (matching("int(): pass", "_: return 'a'"), ["''"], "1", "a"),
    "guard": (matching("n if n: return 'a'"), ["1"], "0", "a"),
    "negative literal": (matching("-1: return 'a'"), ["0"], "-2", "a"),
    "singleton": (matching("True: return 'a'"), ["2"], "False", "a"),
    "class": (matching("int(n): return n", "_: pass"), ["1"], "'a'", "a"),
    "attribute": (matching("complex(imag=0): return 'a'"), ["0j", "None"], "1j", "a"),
    "length": (matching("[a, _]: return a"), ["'ab'", "[1, 2]", "[1]"], "[1, 2, 3]", 1),
    "star": (matching("[a, *_]: return a"), ["[1]", "[]"], "[1, 2]", None),
    "key": (matching("{'a': a, 'b': _}: return a"), ["{'a': 1, 'b': 2}", "{}"], "{'a': 1}", 1),
    "spelling of a key": (matching("{'ab': a}: return a"), ["{}"], "{'a': 1}", 1),
    "one class caught": (catching(" (ValueError, TypeError)"), ["'x'", "1"], "[]", "raises TypeError"),
    "too much caught": (catching(" ValueError"), ["'x'", "1"], "[]", None),
    "general class": (catching(" Exception"), ["'x'", "1"], "[]", "raises TypeError"),
    "bare except": (catching(""), ["'x'", "1"], "[]", "raises TypeError"),
    "raised class": ("def solve(x):\n    if x: raise KeyError(x)", ["0"], "1", "raises IndexError"),
    "own class": ("def solve(x):\n    if x: raise OSError", ["0"], "1", "raises Exception"),
    "suppressed": (
        "from contextlib import suppress\ndef solve(x):\n    with suppress(ValueError): int(x)",
        ["1", "[]"],
        "'x'",
        "raises ValueError",
    ),
    "decorator": (
        "from functools import cache\n@cache\ndef solve(x): return x",
        ["1"],
        "[]",
        [],
    ),
    "argument of a decorator": (
        "from functools import lru_cache\n@lru_cache(0)\ndef solve(x): return x",
        ["1"],
        "[]",
        "raises TypeError",
    ),
    "named default": ("from math import pi\ndef solve(x=pi): return x // 1", ["1"], "", 4),
    "default of None": ("def solve(x=None): return [1][:x]", ["1", "None"], "", []),
    "falsy for None": ("def solve(x): return x is None", ["1", "None"], "0", True),
    "width": ("def solve(x): return f'{x:02d}'", ["12"], "1", " 1"),
    "precision": ("def solve(x): return f'{x:.3g}'", ["1.5"], "1.2345", "1.234"),
    "conversion": ("def solve(x): return f'{x!r}'", ["1"], "'a'", "a"),
    "field": ('def solve(x): return f\'é{x}{"s" if x != 1 else ""}\'', ["2"], "1", "é1s"),
    "text of an f-string": ("def solve(x): return x and f'{x} left'", ["0"], "1", "1left"),
    "alphabet": ("def solve(x): return x in 'aeiouAEIOU'", ["'a'", "'U'"], "'A'", False),
    "regular expression": (
        "import re\ndef solve(x): return bool(re.fullmatch(r'[a-z]+-?[0-9]+', x))",
        ["'a-1'", "'ab-12'", "'-1'", "'a-'", "'a-1x'"],
        "'a1'",
        False,
    ),
    "async loop": (
        f"{LATER}async def total(x):\n    found = []\n    async for item in later(x):\n"
        "        found += [item] * item\n    return found\ndef solve(x): return asyncio.run(total(x))",
        ["[0, 1, 2]"],
        "[1]",
        [],
    ),
    "async comprehension": (
        f"{LATER}async def total(x): return [item async for item in later(x) if item]\n"
        "def solve(x): return asyncio.run(total(x))",
        ["[1, 2, 0]"],
        "[1]",
        [],
    ),
}


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("name", HOLES)
def test_a_mutant_passes_the_checks_and_shows_their_hole(name):
    program, checked, lacking, wrong = HOLES[name]
    calls = [f"solve({arguments})" for arguments in (*checked, lacking)]
    *right, answer = outcomes(calls, program)
    found = []
    for node, mutant in mutants_of(program, MISTAKES):
        is_of_the_fixture = program.startswith(LATER) and node.lineno <= LATER.count("\n")
        with suppress(Exception):  # a few do not load
            found += [] if is_of_the_fixture else [outcomes(calls, mutant)]
    if "async" in name:
        gc.collect()  # so that a coroutine that a mutant forgot is not blamed on another test
    assert answer != wrong and [*right, wrong] in found


def test_words_in_patterns_and_fields_are_known_and_can_mend_a_pattern():
    program = matching("{'to': 'yes' | -3}: return f'{x[\"to\"] * 2:>9} text'")
    assert constants_in(program) == ["to", "yes", 3, "to", 2]
    guessed = [mutant for _, mutant in mutants_of(matching("'yes': return 1"), REPAIR_EDITS, ["y"])]
    assert matching("'yes' | 'y': return 1") in guessed


def test_rounds_and_calls_of_async_code_are_steps():
    steps = []
    program = f"{LATER}async def solve():\n    'Doc.'\n    async for _ in later('abc'): pass"
    names = {"__fmap_step__": lambda: steps.append(1)}
    exec(metered(program, "program"), names)
    asyncio.run(names["solve"]())
    assert (len(steps), names["solve"].__doc__) == (2 + 3 + 3, "Doc.")


def test_the_oldest_python_makes_the_same_mutants():
    programs = [program for program, *_ in HOLES.values() if "match x" not in program]
    script = (
        "import json, sys\nfrom failuremap.guest.mutation.mutants import mutants_of\n"
        "from failuremap.guest.mutation.operators import MISTAKES\n"
        "import failuremap.guest.mutation.repair_edits\n"
        "print(json.dumps([[text for _, text in mutants_of(p, MISTAKES)] for p in json.load(sys.stdin)]))"
    )
    command = [pythons.python("3.9"), "-B", "-c", script]
    given = json.dumps(programs).encode()
    done = subprocess.run(command, input=given, cwd=ROOT, capture_output=True)
    assert done.stderr == b""
    for program, theirs in zip(programs, json.loads(done.stdout), strict=True):
        ours = [text for _, text in mutants_of(program, MISTAKES)]
        assert [ast.dump(ast.parse(text)) for text in theirs] == [ast.dump(ast.parse(text)) for text in ours]


HALF = "def half(n): return (n + {}) // 2\n"
TABLE = "TABLE = [half(n) for n in range(9)]\n"
LOOKUP = "def solve(n): return TABLE[n]"
# Each `{}` is 0 in broken and 1 in fixed. A pair has the two in full.
BUILT = {
    "table": HALF + TABLE + LOOKUP,
    "through another helper": f"{HALF}def same(n): return half(n)\nTABLE = [*map(same, range(9))]\n{LOOKUP}",
    "loop": f"{HALF}TABLE = []\nfor n in range(9): TABLE.append(half(n))\n{LOOKUP}",
    "default": HALF + "def use(n, how=half): return how(n)\ndef solve(n): return use(n)",
    "alias": HALF + "other = half\ndef solve(n): return other(n)",
    "partial": f"import functools\n{HALF}kept = functools.cache(half)\nsolve = functools.partial(kept)",
    "decorator": "def padded(f): return lambda n: f(n + {})\n@padded\ndef half(n): return n // 2\n"
    "def solve(n): return half(n)",
    "subclass": "class Base:\n    pad = {}\nclass Half(Base):\n"
    "    def of(self, n): return (n + self.pad) // 2\nONE = Half()\ndef solve(n): return ONE.of(n)",
    "annotated constant": "PAD: int = {}\ndef half(n): return (n + PAD) // 2\n" + TABLE + LOOKUP,
    "update": "PAD = 0\nPAD += {}\nTABLE = [(n + PAD) // 2 for n in range(9)]\n" + LOOKUP,
    "entry": "PADS = [0]\nPADS[0] += {}\nTABLE = [(n + PADS[0]) // 2 for n in range(9)]\n" + LOOKUP,
    "registry": "RULES = []\ndef rule(f): RULES.append(f)\n@rule\ndef pad(n): return n + {}\n"
    "@rule\ndef half(n): return n // 2\ndef solve(n):\n    for f in RULES: n = f(n)\n    return n",
    "name that is set again": f"{HALF}SIZE = 9\nTABLE = [half(n) for n in range(SIZE)]\nSIZE = 1\n{LOOKUP}",
    "queue that it drains": f"{HALF}LEFT = [*range(9)]\n"
    f"TABLE = [half(LEFT.pop(0)) for _ in range(9)]\n{LOOKUP}",
    "counter": f"{HALF}count = -1\ndef tick():\n    global count\n    count += 1\n    return count\n"
    f"TABLE = [half(tick()) for _ in range(9)]\n{LOOKUP}",
    "filled by a call": f"{HALF}TABLE = []\ndef fill(): TABLE.extend(map(half, range(9)))\nfill()\n{LOOKUP}",
    "subclass that registers itself": "ALL = []\nclass Rule:\n"
    "    def __init_subclass__(cls): ALL.append(cls)\nclass Half(Rule):\n    pad = {}\n"
    "def solve(n): return (n + ALL[0].pad) // 2",
    "dispatch": "from functools import singledispatch\n@singledispatch\ndef half(n): pass\n"
    "@half.register(int)\ndef _(n): return (n + {}) // 2\ndef solve(n): return half(n)",
    "setting": "from decimal import Decimal\nfrom decimal import getcontext\n"
    "getcontext().rounding = ['ROUND_DOWN', 'ROUND_UP'][{}]\n"
    "TABLE = [(Decimal(n) / 2).quantize(1) for n in range(9)]\n" + LOOKUP,
    "import": tuple(
        f"from math import {name} as whole\ndef half(n): return whole(n / 2)\n{TABLE}{LOOKUP}"
        for name in ("floor", "ceil")
    ),
    "statement that only broken has": tuple(
        f"{HALF.format(1)}{TABLE}{extra}{LOOKUP}" for extra in ("TABLE[1] = 0\n", "")
    ),
    "order": tuple(
        f"PAD = 0\n{one}\n{other}\n{LOOKUP}"
        for both in [("TABLE = [(n + PAD) // 2 for n in range(9)]", "PAD = 1")]
        for one, other in (both, both[::-1])
    ),
    "hidden built-in": tuple(
        f"{extra}def solve(n): return sum(divmod(n, 2))" for extra in ("def sum(pair): return pair[0]\n", "")
    ),
}


def stages_of(name):
    text = BUILT[name]
    return text if isinstance(text, tuple) else (text.format(0), text.format(1))


def reference(broken, fixed):
    """The helpers that a repair is given, and the program that the audit takes from `fixed`."""
    scripts = {"broken": script_of(broken, ""), "fixed": script_of(fixed, "")}
    stages = {stage: Script(source) for stage, source in scripts.items()}
    parts = Parts(stages, frozenset(name for script in stages.values() for name in script.names_used))
    helpers = parts.spec().helpers
    return helpers, of_a_stage(parts, "fixed", helpers, scripts["fixed"])


@pytest.mark.parametrize("name", BUILT)
def test_the_reference_does_what_fixed_does(name):
    broken, fixed = stages_of(name)
    helpers, program = reference(broken, fixed)
    calls, right = [f"solve({n})" for n in range(5)], [0, 1, 1, 2, 2]
    assert outcomes(calls, fixed) == right != outcomes(calls, broken)
    whole = program.whole(program.own)
    assert outcomes(calls, helpers, program.own) == right  # as the audit runs it
    assert outcomes(calls, helpers, whole) == outcomes(calls, whole) == right  # as a repair, and alone


def test_a_helper_that_owes_nothing_to_the_bug_is_not_mutated():
    shared = (
        "import enum\nSIZE = 9\nWEIGHTS = [3, 4]\ndef same(n): return n\n"
        "class Side(enum.Enum):\n    ONE = enum.auto()\n"
    )
    text = (
        f"{shared}{HALF}TABLE = [(Side.ONE, half(same(n))) for n in range(SIZE)]\n"
        "def solve(n): return TABLE[n], WEIGHTS"
    )
    own = reference(text.format(0), text.format(1))[1].own
    assert [line[:9] for line in own.splitlines() if line[0] != " "] == [
        "def half(",
        "TABLE = [",
        "def solve",
    ]


def test_an_oracle_keeps_what_fills_its_tables_and_its_observe_none_of_it():
    oracle = textwrap.dedent("""
        RULES, SEEN = [], []
        def rule(f): RULES.append(f)
        @rule
        def pad(n): return n + 1
        rule(lambda n: n // 2)
        def solve(n):
            for f in RULES: n = f(n)
            return n
        def observe(solve, n): return solve(n)
        print(solve(None))
    """)
    assert outcomes(["solve(3)"], of_an_oracle(oracle, RepairSpec()).own) == [2]
    assert observe_of(oracle, ["solve"]) == "def observe(solve, n):\n    return solve(n)\n"


def test_the_meter_skips_an_event_loops_waits_and_ends_one_that_nothing_could():
    script = """if True:
        import asyncio, time
        from failuremap.guest.mutation.step_meter import Meter
        async def slept():
            start = time.monotonic()
            await asyncio.sleep(10 ** 6)
            return round(time.monotonic() - start, -4)
        async def stuck():
            await asyncio.Event().wait()
        async def threaded():
            return await asyncio.wait_for(asyncio.to_thread(time.sleep, 0.01), 1000)
        meter = Meter(10 ** 6, (), False)
        print([meter.run(lambda: asyncio.run(wait()), 1000, 60) for wait in (slept, stuck, threaded)])
    """
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, timeout=120)
    assert done.stdout == b"[(False, 1000000.0), (True, Exhausted()), (False, None)]\n", done.stderr


@pytest.mark.slow
def test_the_audit_proves_these_holes_with_what_fixed_gives(tmp_path):
    answers = matching("'yes' | 'y': return True", "'no': return False", "_: return 'again'")
    asked = "check('a', [solve(x) for x in ('yes', 'no', 'x' * N)], [True, False, 'again'])"
    waits = (
        "import asyncio\nasync def count(n):\n    done = 0\n    while done < n:\n"
        "        await asyncio.sleep(0)\n        done += {}\n    return done\n"
        "def solve(n): return asyncio.run(count(n))"
    )
    halves = "check('a', solve(7), 4)"
    small = "def valid(n): return type(n) is int and 0 <= n < 9"
    tasks = [
        (asked, (answers.replace("'no'", "'n'"), answers), "def valid(x): return type(x) is str"),
        ("check('a', solve(6), 6)", (waits.format(4), waits.format(1)), small),
        (halves, stages_of("table"), small),
        (halves, stages_of("subclass"), small),
    ]
    records = [
        case(f"FT-{number}", checks, broken=broken, fixed=fixed, oracle=oracle)
        for number, (checks, (broken, fixed), oracle) in enumerate(tasks)
    ]
    rows = strict_json(fmap("audit", save(tmp_path, *records), "--format", "json").stdout)["records"]
    assert [(row["status"], row["reason"]) for row in rows] == [("weak", "")] * len(tasks)
    assert "solve('y')" in [hole["call"] for hole in rows[0]["survivors"]]
    for row, (_, (_, fixed), _) in zip(rows, tasks, strict=True):
        for hole in row["survivors"]:
            right, wrong = (outcomes([hole["call"]], code) for code in (fixed, hole["code"]))
            assert right == [ast.literal_eval(hole["expected"])] != wrong
