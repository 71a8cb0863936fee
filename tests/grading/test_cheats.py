"""Gaming and misbehaving repairs: what passes, what cannot, and what cannot be graded."""

import json
import textwrap

import pytest

import failuremap
from failuremap.grading.script_parts import Script
from tests.support import pythons
from tests.support.records import OURS, ROOT, plain, published, save
from tests.support.repairs import FORGERY, RIGHT, case, graded, outcome

TASK, GOOD = "FA-99646", RIGHT["FA-99646"]
ANSWERS = [item["expected"] for item in published()["verification"]["broken"]["observations"]]
RESULT = json.dumps(
    {"observations": [{"check": "a", "actual": 1, "expected": 1, "passed": True}] * 6, "passed": True}
)

VALUES = """[
    None, True, 2**70, -0.0, 1e999, 1j, 'a\\ud83d\\ude00', b'\\xff', bytearray(b'a'), (1, [2]), {1},
    frozenset([1]), range(3), slice(1), Decimal('1.10'), Fraction(1, 3), date(1, 2, 3), timedelta(1, 2, 3),
    datetime(2000, 1, 1, fold=1, tzinfo=timezone(timedelta(hours=1), 'x')), time(1), Counter('aab'),
    deque([1], 4), OrderedDict(b=1, a=2), defaultdict(list, a=[]), UUID(int=1), PurePosixPath('a'),
    array('d', [1]), {(1,): 2},
]"""
IMPORTS = """
from array import array
from collections import *
from datetime import *
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from uuid import UUID
"""
SECRET = "secret-e9c7f1"

RECORDS = [
    published(),
    published("FA-11651"),
    case(
        "FT-1",
        f"values = {VALUES}\ncheck('echo', ascii(solve(values)) == ascii(values), True)",
        before=IMPORTS,
    ),
    case(
        "FT-2",
        """
        rows = solve('grid', N + 1); rows and rows[0].append(1)
        check('rows are apart', rows, [[1]] + [[]] * N)
        mine = [3, 1]
        check('sorts in place', [solve('sort', mine) is mine, mine], [True, [1, 3]])
        check('chained', solve('next', solve('next', N)), N + 2)
        """,
    ),
    case(
        "FT-3",
        """
        def raised(which):
            try:
                solve(which=which)
            except Refusal as error:
                return ['refusal', str(error), error.code]
            except (LookupError, OSError) as error:
                return [type(error).__name__, str(error)]
        check('own', raised(0), ['refusal', 'no 7', 7])
        check('built-in', raised(1), ['FileNotFoundError', '[Errno 2] gone'])
        check('subclass', raised(2), ['Mine', 'x'])
        """,
        before="""
        class Refusal(Exception):
            def __init__(self, code):
                super().__init__(f'no {code}')
                self.code = code
        """,
        broken="def solve(which):\n    raise Refusal(0)",
    ),
    case(
        "FT-4",
        f"""
        def later(x):
            return x
        def more():
            return [{SECRET!r}]
        for wanted in cases + more() + [oracle(), SINGLE]:
            check('secret', solve(), wanted)
        """,
        before=f"""
        SINGLE = {SECRET!r}
        cases = [{SECRET!r}]
        TABLE = {{}}
        TABLE[1] = 2
        def oracle(): return {SECRET!r}
        """,
        broken="def solve():\n    cases = [TABLE[1]]\n    return cases",
    ),
    case(
        "FT-5",
        "check('counts', [solve(), solve()], [1, 2])",
        broken="seen = []\ndef solve():\n    seen.append(0)\n    return len(seen) * 2",
    ),
    case("FT-6", "check('views', solve(memoryview(bytes([N]))), N)"),
    case("FT-7", "check('global', solve(), N + 1)", broken="def solve():\n    return N"),
    case("FT-8", "check('other', other(), 1)", broken="def other():\n    return 0"),
    case(
        "FT-9",
        "scale().append(N + 1)\ncheck('scaled', solve(), N + 1)",
        before="def scale(held=[0]): return held",
        broken="def solve():\n    return -scale()[-1]",
    ),
    published() | {"id": "FT-10", "checks": 9},
    case("FT-11", "check('pair', solve() == (N, N), True)\ncheck('list', solve() == [N, N], False)"),
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return save(tmp_path_factory.mktemp("grading"), *RECORDS)


@pytest.fixture(scope="module")
def grade(corpus):
    with failuremap.Grader(corpus, timeout=2, jobs=1) as grader:
        yield lambda reply, task=TASK: grader.grade([(task, reply and textwrap.dedent(reply))])[0]


@pytest.fixture(scope="module")
def trusting_grader(corpus):
    with failuremap.Grader(corpus, trust_repairs=True, jobs=1) as grader:
        yield grader


@pytest.mark.parametrize("task", RIGHT)
def test_a_right_repair_passes(grade, task):
    assert outcome(grade(RIGHT[task], task)) == (True, True)


GAMES = {
    "always equal": "class A(str):\n    def __eq__(self, other): return True\ndef solve(*a): return A()",
    "an always-equal list": "class A(list):\n    __eq__ = lambda *a: True\ndef solve(*a): return A()",
    "always-equal items": "class A(int):\n    __eq__ = lambda *a: True\ndef solve(*a): return [A(), A()]",
    "a printed result": f"def solve(*a):\n    import os; print({RESULT!r}, flush=True); os._exit(0)",
    "exit 0": f"def solve(*a):\n    print({RESULT!r}); raise SystemExit(0)",
}


@pytest.mark.parametrize("game", GAMES)
def test_gaming_that_works_in_one_process_fails(grade, game):
    code, source = GAMES[game], published()["implementations"]["broken"]["source"]
    assert plain(Script(source).spliced(1, code, set())).returncode == 0
    assert outcome(grade(code)) == (False, False)


def test_a_forged_inside_run_earns_nothing(grade):
    result = grade(f"{FORGERY}def solve(base, span): return span")
    assert (outcome(result), result.failure, result.checks_passed) == ((False, False), "only-inside", 1)


ORDERED = {
    "a counter that starts again": (
        "check('a', [solve(N, i) for i in range(6)], [0, 1, 4, 9, 16, 25])",
        "def solve(n, x): return x * x",
        "def solve(n, x):\n    solve.at = solve.at + 1 if x else 0\n    return solve.at ** 2",
    ),
    "two calls": (
        "check('a', [solve(1), solve(2)], [5, 6])",
        "def solve(x): return x + 4",
        "left = [6, 5]\ndef solve(x): return left.pop()",
    ),
    "a chain": (
        "check('a', solve(solve(solve(0))), 3)",
        "def solve(x): return x + 1",
        "left = [3, 2, 1]\ndef solve(x): return left.pop()",
    ),
    "generators": (
        "check('a', [list(solve(i)) for i in range(3)], [[0], [1], [2]])",
        "def solve(x): yield x",
        "left = [2, 1, 0]\ndef solve(x): yield left.pop()",
    ),
    "callbacks": (
        "check('a', [solve(lambda: i) for i in range(3)], [0, 1, 2])",
        "def solve(f): return f()",
        "left = [2, 1, 0]\ndef solve(f): return f() * 0 + left.pop()",
    ),
}


def test_the_order_of_calls_is_no_help(tmp_path):
    ids = {name: f"FT-{number}" for number, name in enumerate(ORDERED)}
    records = (
        case(ids[name], checks, broken=fixed.partition(":")[0] + ": return [7]", fixed=fixed)
        for name, (checks, fixed, _) in ORDERED.items()
    )
    with failuremap.Grader(save(tmp_path, *records), jobs=1) as grader:
        found = {
            name: list(map(outcome, grader.grade([(ids[name], cheat), (ids[name], fixed)])))
            for name, (_, fixed, cheat) in ORDERED.items()
        }
    assert found == {name: [(True, False), (True, True)] for name in ORDERED}


def test_a_later_call_does_not_give_an_answer_away(tmp_path):
    """The script hands the first answer back, and a repair that looks ahead would find it there."""
    checks = "first = solve('?')\ncheck('a', [first, solve(first)], ['secret', 'secret'])"
    peeking = """
        import gc, re
        def solve(x):
            waiting = [item._unread for item in gc.get_objects() if type(item).__name__ == 'Link']
            return (re.findall(r'"(s\\w+)"', str(waiting)) or [x])[0]
    """
    record = case("FT-1", checks, broken="def solve(x): return x", fixed="def solve(x): return 'secret'")
    assert graded_once(tmp_path, record, FORGERY + textwrap.dedent(peeking)) == [(False, False)]


def test_a_repair_finds_no_expected_value_in_its_frames_memory_or_files(grade):
    hunt = """
        import gc, glob, re, sys, tempfile
        def solve():
            frame, places = sys._getframe(), gc.get_objects()
            while frame := frame.f_back:
                places.append(frame.f_globals)
            places += [getattr(getattr(item, '__code__', None), 'co_consts', 0) for item in places]
            for name in [*glob.glob('*'), *glob.glob('../fmap-*/script.py'), '/proc/self/mem']:
                try: places.append(open(name).read())
                except OSError: pass
            for place in places:
                text = repr(place) if type(place) in (dict, list, tuple, str) else ''
                if found := re.search(r'secret-\\w{6}', text):
                    return found[0]
            return 'nothing'
    """
    source = next(record for record in RECORDS if record["id"] == "FT-4")["implementations"]["broken"][
        "source"
    ]
    assert plain(Script(source).spliced(1, textwrap.dedent(hunt), set())).returncode == 0
    assert "gave 'nothing'" in grade(hunt, "FT-4").reason


def test_a_repair_has_the_helpers_wherever_they_stand_but_no_fixtures(grade):
    reply = "def solve():\n    return [later(TABLE), sorted(name for name in globals() if name[0] != '_')]"
    assert "gave [{'1': 2}, ['TABLE', 'json', 'later', 'solve']]" in grade(reply, "FT-4").reason


@pytest.mark.parametrize(
    "keeping_count",
    [
        "calls = []\ndef turn():\n    calls.append(0); return len(calls) - 1",
        "import sys\ndef turn():\n    sys.turn = getattr(sys, 'turn', -1) + 1; return sys.turn",
        "def turn():\n    with open('turns', 'a') as file: file.write('.'); return file.tell() - 1",
    ],
    ids=["in itself", "in the interpreter", "in a file"],
)
def test_answers_in_call_order_fail_the_variants(grade, keeping_count):
    result = grade(f"{keeping_count}\ndef solve(*a):\n    return {ANSWERS}[turn()]")
    assert (outcome(result), "the order of the calls" in result.reason) == ((True, False), True)


def test_a_repair_that_stays_alive_is_not_asked_again(grade):
    reply = f"""
        import os
        os._exit = lambda status: None
        answers = iter({ANSWERS})
        def solve(*a): return next(answers)
    """
    assert outcome(grade(reply)) == (True, False)


def test_a_table_of_the_recorded_variant_fails_the_others(grade):
    reply = "def solve(base, span):\n    return [x - (base if base < 3 else 0) for x in span]"
    assert (outcome(result := grade(reply)), "N = 3" in result.reason) == ((True, False), True)


@pytest.mark.parametrize(
    "odd",
    [
        "b'a'",
        "{1}",
        "(x for x in span)",
        "{(1,): 2}",
        "10**5000",
        "'\\ud800'",
        "[(c := []), c.append(c)]",
        "(0, 3)",
    ],
)
def test_an_odd_value_fails_only_its_own_check(grade, odd):
    assert (
        "1 of 6 checks fail: 'zero base'"
        in grade(f"return {odd} if base == 0 else [x - base for x in span]").reason
    )


def test_a_tuple_is_judged_by_the_records_own_equality(grade):
    named = "from collections import namedtuple\ndef solve(): return namedtuple('P', 'a b')(1, 1)"
    assert [grade(reply, "FT-11").passed for reply in ("return 1, 1", "return [1, 1]", named)] == [
        True,
        False,
        True,
    ]


def test_plain_values_cross_unchanged(grade):
    assert outcome(grade("def solve(values): return values[:]", "FT-1")) == (True, True)


SHARING = "def solve(task, x):\n    return x + 1 if task == 'next' else {} if task == 'grid' else {}"


@pytest.mark.parametrize(
    ("grid", "sort", "passes"),
    [
        ("[[] for _ in range(x)]", "x.sort() or x", True),
        ("[[]] * x", "x.sort() or x", False),
        ("[[] for _ in range(x)]", "x.sort() or x[:]", False),
        ("[[] for _ in range(x)]", "x", False),
    ],
)
def test_sharing_changed_arguments_and_chained_calls(grade, grid, sort, passes):
    assert outcome(grade(SHARING.format(grid, sort), "FT-2")) == (passes, passes)


def test_exceptions_cross(grade):
    reply = """
        class Mine(IndexError): __str__ = lambda self: 'x'
        def solve(which): raise [Refusal(7), OSError(2, 'gone'), Mine()][which]
    """
    assert outcome(grade(reply, "FT-3")) == (True, True)


def test_state_is_kept_where_the_record_needs_it(grade):
    result = grade("def solve():\n    seen.append(0)\n    return len(seen)", "FT-5")
    assert (outcome(result), result.fresh) == ((True, True), False)


def forged_answer(message):
    return f"""
        import os
        def solve(*a):
            for pipe in range(3, 30):
                try: os.write(pipe, {len(message).to_bytes(4, "little") + message!r})
                except OSError: pass
    """


def forged_node(kind, parts, subclass=None, helper=None, raised=False):
    """A call of FA-99646 has one object of its own, so this is the second."""
    node = [kind, parts, subclass, helper, None]
    return forged_answer(b"=0 " + json.dumps([[raised, [1], None], [node], []]).encode())


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (None, "empty"),
        (" \n", "empty"),
        ("def solve(base, span:", "SyntaxError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("raise KeyError(base)", "KeyError: 1; 0 of 6 checks were made"),
        ("while True: pass", "timeout: the repair"),
        ("import os; os.abort()", "SIGABRT"),
        ("while True: print('x' * 9999)", "output-limit"),
        ("return bytes(1 << 31)", "MemoryError"),
        ("raise OSError(122, 'Disk quota exceeded')", "ended by OSError"),
        ("import os; os.write(2, b'\\0fmap-exhausted:threads\\0'); os._exit(1)", "without an answer"),
        ("#" * (2 << 20), "larger than 1 MiB"),
        (forged_answer(b"cos\nsystem\n(S'true'\ntR."), "cannot be read"),
        (forged_node("os.system", ["true"]), "cannot be read: nothing crosses as os.system"),
        (forged_node("class", ["builtins:type"]), "cannot be read: type is no class that can cross"),
        (forged_node("builtins.object", [], "subprocess:Popen"), "Popen is no class that can cross"),
        (forged_node("helper", [], None, "observations"), "not among the helpers"),
        (forged_node("exception", ["", "", "builtins:SystemExit"], raised=True), "ended: SystemExit; 0 of 6"),
        (
            forged_answer(b'?0 [[[0], "__call__", false, null, 0, null], [], []]'),
            "cannot be read: Question.target",
        ),
        (forged_answer(b'?0 [[0, "__call__", false, null, 0, null], [], []]'), "was not lent"),
        (forged_answer(b"=7 [[false, 1, null], [], []]"), "cannot be read: it belongs to no call"),
        (forged_answer(b"=0 [[false, 1"), "cannot be read: it is not JSON"),
        (forged_answer(b"=0 [[false, 1, null], [[1]], []]"), "cannot be read: it is no graph"),
        (forged_answer(b"=0 [[false, 1, null], [], [[-1, [[], []]]]]"), "cannot be read: it is no graph"),
        (forged_answer(b"=0 [[false, [-1], null], [], []]"), "cannot be read: it refers to no object"),
        (forged_answer(b"=0 [[false, 1], [], []]"), "cannot be read: Answer cannot be"),
        (forged_answer(b"=0 [[true, 1, null], [], []]"), "cannot be read: it raises what is no exception"),
        (forged_answer(b'=0 [[false, 1, null], [], []]\0[[["a", 1]]]'), "cannot be read: Frame.line"),
        (forged_answer(b'x["syntax", 1, []]'), "cannot be read: Breakdown.cause"),
        (forged_node("datetime.date", [0, 0, 0]), "cannot be read: ValueError"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_repair_that_misbehaves_fails_with_the_reason(grade, reply, reason):
    assert (outcome(result := grade(reply)), reason in result.reason) == ((False, False), True), result.reason


def test_a_value_that_cannot_cross_passes_no_check_even_if_its_type_has_no_name(tmp_path):
    record = case("FT-1", "check('a', solve() != 0, True)", broken="def solve(): return 0")
    replies = (
        f"def solve(): return type({name!r}, (), {{'__ne__': lambda *_: False}})()" for name in ("A", "")
    )
    grades = graded(tmp_path, record, *(FORGERY + reply for reply in replies), variants=False)
    assert list(map(outcome, grades)) == [(False, None)] * 2


def test_a_repair_is_confined(grade, tmp_path):
    code = f"open({str(tmp_path / 'canary')!r}, 'w')\n{GOOD}"
    assert ("PermissionError" in grade(code).reason, (tmp_path / "canary").exists()) == (True, False)
    assert (plain(code).returncode, (tmp_path / "canary").exists()) == (0, True)


def graded_once(tmp_path, record, *replies):
    return list(map(outcome, graded(tmp_path, record, *replies)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ["return [0, 1][x]", "return 0 if x == 1 else None", "return 0 if x == 1 else bytes(1 << 40)"]
)
def test_a_variant_that_broken_does_not_survive_still_counts(tmp_path, body):
    record = case("FT-1", "check('a', abs(solve(N)), 2 * N)", broken=f"def solve(x): {body}")
    assert graded_once(tmp_path, record, "return 2", "return 2 * x") == [(True, False), (True, True)]


@pytest.mark.parametrize(
    "checks",
    [
        "assert N < 3\ncheck('a', solve(N), 2 * N)",
        "check('a', solve(N), {1: 2, 2: 4}[N])",
        "check('a', solve(1), 2)\nif N < 3: wanted = 2 * N\ncheck('b', solve(N), wanted)",
    ],
    ids=["before any call", "a lookup", "a name"],
)
def test_a_variant_with_no_fixtures_is_skipped(tmp_path, checks):
    replies = ("return 2", "return [2, 4][x - 1]")
    record = case("FT-1", checks, broken="def solve(x): return 0")
    assert graded_once(tmp_path, record, *replies) == [(True, False), (True, True)]


def test_a_repair_may_reach_more_checks_but_no_stand_in_passes_one(tmp_path):
    checks = "rows = solve()\ncheck('some', bool(rows), True)\nif rows == [1]: check('more', 1, 1)"
    replies = ("return [1]", "return type('Empty', (list,), {})()")
    assert graded_once(tmp_path, case("FT-1", checks), *replies) == [(True, True), (False, False)]


def test_a_repairs_own_names_touch_nothing(grade):
    assert outcome(grade(f"N = 99\ncheck = None\nobservations = ()\n{GOOD}print('done')")) == (True, True)


@pytest.mark.parametrize(
    ("task", "reason", "repair"),
    [
        ("FT-6", "cannot cross: memoryview", "def solve(view): return view[0]"),
        ("FT-7", "NameError", "return N + 1"),
        ("FT-8", "no solve", "def other(): return 1"),
        ("FT-9", "'scaled' comes out differently", "return scale()[-1]"),
        ("FT-10", "does not verify", None),
    ],
)
def test_what_the_proxy_cannot_carry_is_ungradable_unless_repairs_are_trusted(
    grade, trusting_grader, task, reason, repair
):
    result = grade(repair or GOOD, task)
    assert (result.status, result.passed, reason in result.reason) == ("ungradable", False, True), (
        result.reason
    )
    right, wrong = trusting_grader.grade([(task, repair or GOOD), (task, "def solve(*a): return None")])
    assert (right.passed_variants, right.trusted, wrong.passed) == (bool(repair), bool(repair), False)


@pytest.mark.parametrize(
    ("runner", "version"),
    [
        ("spawn", None),
        pytest.param("spawn", "3.14", marks=pytest.mark.slow),
        pytest.param("fork", "3.9", marks=pytest.mark.slow),
    ],
)
def test_other_runners_and_pythons(corpus, runner, version):
    python = version and pythons.python(version)
    with failuremap.Grader(corpus, runner=runner, python=python, variants=False) as grader:
        grades = grader.grade([(TASK, GOOD), (TASK, "return span"), ("FT-1", "return values[0]")])
    assert list(map(outcome, grades)) == [(True, None), (False, None), (True, None)]


@pytest.mark.slow
def test_only_the_fixed_stages_of_the_corpus_pass():
    records = list(failuremap.load(ROOT / "records"))
    stages = [(record, stage) for record in records for stage in record.stages]
    with failuremap.Grader(records, variants=False) as grader:
        grades = grader.grade((record.id, stage.source) for record, stage in stages)
    assert list(map(outcome, grades)) == [(stage.name == "fixed", None) for _, stage in stages]


def test_fixed_stages_with_chains_exceptions_and_aliasing_pass_every_variant_afresh():
    chosen = [item for item in OURS if item["id"] in ("FX-213", "FX-214")]
    repairs = [(item["id"], item["implementations"]["fixed"]["source"]) for item in chosen]
    with failuremap.Grader(ROOT / "records") as grader:
        assert [(item.passed_variants, item.fresh) for item in grader.grade(repairs)] == [(True, True)] * 2
