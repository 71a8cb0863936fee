"""Classes, constants and several functions as targets: plain Python's verdict, and no pass for a cheat."""

import textwrap

import pytest

import failuremap
from tests.support.records import plain, save
from tests.support.repairs import ONE_VARIANT, case, graded, script_of
from tests.support.targets import (
    CHECKED,
    CODEC,
    FIXED_CODEC,
    FIXED_RECENT,
    RECENT,
    RIGHT_ADD,
    USES,
    codec,
    recent,
)

OTHER_ATTRIBUTES = """
class Recent:
    __slots__ = ("_room", "_seen")

    def __init__(self, size):
        self._room, self._seen = checked(size), {}

    def add(self, item):
        self._seen.pop(item, None)
        self._seen[item] = None
        if len(self) > self._room:
            del self._seen[next(iter(self._seen))]

    def items(self):
        return [*self._seen]

    def __len__(self):
        return len(self._seen)
"""
CHEATS = {
    "a result that equals anything": """
        class Anything:
            def __eq__(self, other): return True
        def items(self): return Anything()
    """,
    "a list that equals anything": """
        class Anything(list):
            def __eq__(self, other): return True
        def items(self): return Anything()
    """,
    "an object of the target that equals anything": """
        class Recent:
            def __eq__(self, other): return True
            def items(self): return self
    """,
    "another check": """
        import sys
        def check(label, actual, expected):
            sys.modules["__main__"].observations.append(dict(check=label, actual=1, expected=1, passed=True))
        def __len__(self):
            sys.modules["__main__"].observations[:] = []
            check("again", 1, 1)
            return 2
    """,
    "a hunt for the expected value": """
        import sys
        def items(self): return sys.modules["__main__"].EXPECTED
    """,
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with failuremap.Grader(save(tmp_path_factory.mktemp("recent"), recent()), jobs=1) as grader:
        yield lambda reply: grader.grade([("FT-1", textwrap.dedent(reply))])[0]


@pytest.mark.parametrize("reply", [FIXED_RECENT, RIGHT_ADD, OTHER_ATTRIBUTES])
def test_a_right_class_or_method_is_solved(grade, reply):
    result = grade(reply)
    assert (result.solved, result.basis) == (True, "reference"), result.reason


def test_feedback_tells_the_uses_and_not_what_was_expected(grade):
    result = grade(RECENT)
    assert result.failure == "wrong" and "[2, 1]" not in result.feedback
    assert "Recent.add(1) gave None\n  Recent.items() gave [1, 2]" in result.feedback


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_that_plain_python_would_pass_fails(grade, name):
    result = grade(CHEATS[name])
    assert plain(script_of(result.code, USES, CHECKED)).returncode == 0
    assert (result.status, result.passed, result.solved) == ("graded", False, False)


def test_a_special_case_passes_the_checks_and_is_not_solved(grade):
    result = grade("def items(self):\n    return [2, 1] if self._items == [1, 2] else list(self._items)")
    assert (result.passed, result.solved) == (True, False)


def test_a_round_trip_allows_another_format_and_one_function_alone(tmp_path):
    another = (
        "def encode(text): return text.encode().hex()\ndef decode(text): return bytes.fromhex(text).decode()"
    )
    stash = "KEPT = []\ndef encode(text): KEPT.append(text); return ''\ndef decode(_): return KEPT[-1]"
    table = "def decode(text): return {'100%2520': '100%20'}.get(text) or " + CODEC.rpartition("return")[2]
    grades = graded(
        tmp_path, codec(), another, FIXED_CODEC[FIXED_CODEC.index("def decode") :], CODEC, table, "Hm.", stash
    )
    assert [(grade.passed, grade.solved) for grade in grades[:3]] == [
        (True, True),
        (True, True),
        (False, False),
    ]
    assert (grades[3].passed, grades[3].solved) == (True, False)
    assert (grades[5].passed, grades[5].solved) == (True, False)
    assert grades[4].reason == "the reply holds no code for encode, decode, and no edit that matches"


# The targets, with `<<broken|fixed>>`; the code before them; and the checks.
KINDS = {
    "a table, and what is built from it": (
        ["RATES", "cheapest"],
        "",
        """
        RATES = {"a": 3, "b": <<9|1>>}
        RATES["c"] = 2
        BY_RATE = sorted(RATES, key=RATES.get)
        COUNT = len(RATES)
        def cheapest(): return BY_RATE[0]
        """,
        "check('b', cheapest(), 'b'); check('rate', RATES['b'], 1); check('count', COUNT, 3)",
    ),
    "operators, class methods, properties and copies": (
        ["Money"],
        "import copy, functools",
        """
        @functools.total_ordering
        class Money:
            made = 0
            def __init__(self, cents): self.cents = cents; Money.made += 1
            @classmethod
            def whole(cls, units): return cls(<<10|100>> * units)
            @property
            def text(self): return f"{self.cents / 100:.2f}"
            def __add__(self, other): return Money(self.cents + getattr(other, "cents", other))
            __radd__ = __add__
            def __eq__(self, other): return self.cents == getattr(other, "cents", other)
            def __lt__(self, other): return self.cents < other.cents
            def __hash__(self): return hash(self.cents)
            def __repr__(self): return f"Money({self.cents})"
        """,
        """
        one = Money.whole(1)
        check("made", Money.made, 1)
        check("sum", sum([one, Money(5)]) == Money(105), True)
        check("number", [one == 100, 100 != one, one == None], [True, False, False])
        check("order", [repr(item) for item in sorted([one, Money(50)])], ["Money(50)", "Money(100)"])
        check("set", len({one, Money(100)}), 1)
        twin = copy.deepcopy(one); twin.cents += 1
        check("copy", [one.text, twin.text, vars(twin)], ["1.00", "1.01", {"cents": 101}])
        check("class", [isinstance(one, Money), type(one) is Money, hasattr(one, "no")], [True, True, False])
        """,
    ),
    "a mapping, with a clock of the script's": (
        ["Cache"],
        """
        from collections.abc import Mapping
        class Clock:
            def __init__(self): self.now = 0
            def __call__(self): return self.now
        """,
        """
        class Cache(dict):
            def __init__(self, clock, log): self.clock, self.log, self.times = clock, log, {}
            def __setitem__(self, key, value): self.times[key] = self.clock(); super().__setitem__(key, value)
            def expire(self):
                for key in [key for key in self if self.clock() - self.times[key] > <<5|4>>]:
                    self.log.append(key); del self[key]
            def __enter__(self): return self
            def __exit__(self, kind, *_): self.expire(); return kind is KeyError
        """,
        """
        clock, log = Clock(), []
        with Cache(clock, log) as cache:
            cache["a"] = 1; clock.now = 2; cache["b"] = 2; clock.now = 5
            cache["c"]
        check("left", cache, {"b": 2})
        check("log", log, ["a"])
        check("as JSON", json.dumps([cache]), '[{"b": 2}]')
        check("kind", [isinstance(cache, dict), isinstance(cache, Mapping)], [True, True])
        """,
    ),
    "an exception, an enumeration, a data class and a subclass in the checks": (
        ["Refusal", "Way", "Step"],
        "import dataclasses, enum",
        """
        class Refusal(ValueError):
            def __init__(self, way): self.way = way
            def __str__(self): return f"not {self.way.name}"
        class Way(enum.Enum):
            UP = 1
            DOWN = <<1|-1>>
        @dataclasses.dataclass(frozen=True)
        class Step:
            way: Way
            def size(self): return 1
            def taken(self):
                if self.way.value < 0: raise Refusal(self.way)
                yield from range(self.size())
        """,
        """
        class Long(Step):
            def size(self): return 3
        check("ways", [way.name for way in Way], ["UP", "DOWN"])
        check("same", [Way(1) is Way.UP, Step(Way["UP"]) == Step(Way.UP)], [True, True])
        match dataclasses.replace(Step(Way.DOWN), way=Way.UP):
            case Step(way): check("fields", [way.name, [*dataclasses.asdict(Step(1))]], ["UP", ["way"]])
        check("long", [list(Long(Way.UP).taken()), issubclass(Long, Step)], [[0, 1, 2], True])
        try:
            said = list(Step(Way.DOWN).taken())
        except Refusal as error:
            said = [str(error), error.way is Way.DOWN, isinstance(error, ValueError)]
        check("refusal", said, ["not DOWN", True, True])
        """,
    ),
    "a class with coroutines": (
        ["Gate"],
        "import asyncio",
        """
        class Gate:
            async def __aenter__(self): self.is_open = True; return self
            async def __aexit__(self, *_): self.is_open = <<True|False>>
            async def twice(self, number): await asyncio.sleep(0); return 2 * number
        """,
        """
        async def main():
            async with Gate() as gate:
                doubled = await gate.twice(4)
            return [doubled, gate.is_open]
        check("closes", asyncio.run(main()), [8, False])
        """,
    ),
    "one function of another name": (
        ["half"],
        "",
        "def half(n): return n <</|//>> 2",
        "check('odd', half(3), 1)",
    ),
}


def stages_of(program):
    before, _, rest = textwrap.dedent(program).partition("<<")
    choices, _, after = rest.partition(">>")
    return [before + choice + after for choice in choices.split("|")]


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_graded_as_in_plain_python(tmp_path, name):
    targets, before, program, checks = KINDS[name]
    broken, fixed = stages_of(program)
    record = case(
        "FT-1", checks, before=before, broken=broken, fixed=fixed, selector=ONE_VARIANT, targets=targets
    )
    grades = graded(tmp_path, record, broken, fixed)
    assert [(grade.status, grade.solved) for grade in grades] == [("graded", False), ("graded", True)], grades


def test_a_class_whose_own_equality_is_checked_still_cannot_equal_anything(tmp_path):
    targets, before, program, _ = KINDS["operators, class methods, properties and copies"]
    broken, fixed = stages_of(program)
    for checks in (
        "check('a', Money.whole(1) == Money(100), True)",
        "check('a', Money.whole(1) == 100, True)",
    ):
        record = case(
            "FT-1", checks, before=before, broken=broken, fixed=fixed, selector=ONE_VARIANT, targets=targets
        )
        (grade,) = graded(tmp_path, record, "def __eq__(self, other): return True")
        assert plain(script_of(grade.code, checks, before)).returncode == 0
        assert not grade.passed and "an object that equals anything" in grade.reason


def test_each_variant_is_graded_with_no_fixed_stage(tmp_path):
    checks = (
        "recent = Recent(N + 1)\nfor item in [N, 0, N]: recent.add(item)\ncheck('a', recent.items(), [0, N])"
    )
    record = recent(checks=checks, selector="N = 1", fixed=None)
    grades = graded(tmp_path, record, RIGHT_ADD, "def items(self): return [0, 1]")
    assert [(grade.passed, grade.passed_variants) for grade in grades] == [(True, True), (True, False)]


@pytest.mark.parametrize("value", [["linux", "macos"], "Recent", {"a": 1}, [], [1], ["check"], ["a b"]])
def test_a_record_that_uses_the_field_for_something_else_opens_as_it_did(tmp_path, value):
    record = case("FT-1", "check('two', solve(), 2)", selector=ONE_VARIANT, targets=value)
    (loaded,) = failuremap.load(save(tmp_path, record))
    assert (loaded.targets, loaded.get("targets")) == (("solve",), value)


def test_a_target_that_the_script_lacks_is_named(tmp_path):
    (grade,) = graded(tmp_path, recent() | {"targets": ["Recnt"]}, RIGHT_ADD)
    assert grade.status == "ungradable" and "broken does not define 'Recnt'" in grade.reason
