"""Replies that mend a helper. Each must behave as the script does in plain Python, with that edit."""

import difflib

import pytest

from failuremap.grading.replies.final_code import last_code_in
from failuremap.grading.script_parts import Script
from tests.grading.replies.test_final_code import code_in, fenced, replacement
from tests.support.records import recorded
from tests.support.repairs import graded, script_of

CHECKS = """
observations = []
SECRET = [1234]
def check(label, actual, expected):
    observations.append((label, actual, expected))
check("a", solve(4), SECRET)
"""
OLD, NEW = "def half(n):\n    return n // 2\n", "def half(n):\n    return (n + 1) // 2\n"
SOLVE = "def solve(x):\n    return half(x)\n"
LOOKUP = "def solve(x):\n    return T[x]\n"
TABLE = "T = [half(n) for n in range(9)]\n"
BOX = "class Box:\n    size = 2\n\n    def count(self, n):\n        return n // self.size\n"
MEMO = "def half(n):\n    if n not in MEMO:\n        MEMO[n] = n // 2\n    return MEMO[n]\n"
TWICE = "def twice(n):\n    return 2 * half(n)\n"
RATES = 'RATES = {\n    "a": 1,  # the first\n    "b": 2,\n}\n'
# The script's statements, the one that is at fault, and what takes its place.
BUGS = {
    "a function above": ([OLD, SOLVE], OLD, NEW),
    "a function below": ([SOLVE, OLD], OLD, NEW),
    "behind another": ([TWICE, OLD, "def solve(x):\n    return twice(x)\n"], OLD, NEW),
    "a constant": (["K = 2\n", "def solve(x):\n    return x // K\n"], "K = 2\n", "K = 3\n"),
    "an annotated constant": (
        ["K: int = 2\n", "def solve(x):\n    return x // K\n"],
        "K: int = 2\n",
        "K: int = 3\n",
    ),
    "a default": (["K = 2\n", "def solve(x, k=K):\n    return x // k\n"], "K = 2\n", "K = 3\n"),
    "a helper's default": (
        ["K = 2\n", "def half(n, k=K):\n    return n // k\n", SOLVE],
        "K = 2\n",
        "K = 3\n",
    ),
    "a derived constant": (
        ["K = 2\n", "L = K * K\n", "def solve(x):\n    return x * L\n"],
        "K = 2\n",
        "K = 3\n",
    ),
    "a class": ([BOX, "def solve(x):\n    return Box().count(x)\n"], BOX, BOX.replace("= 2", "= 3")),
    "an instance": (
        [BOX, "B = Box()\n", "def solve(x):\n    return B.count(x)\n"],
        BOX,
        BOX.replace("//", "%"),
    ),
    "a base": (
        [BOX, "class Big(Box):\n    size = 4\n", "def solve(x):\n    return Big().count(x)\n"],
        BOX,
        BOX.replace("//", "%"),
    ),
    "a table": ([OLD, TABLE, LOOKUP], OLD, NEW),
    "a table below": ([LOOKUP, OLD, TABLE], OLD, NEW),
    "the table itself": ([OLD, TABLE, LOOKUP], TABLE, TABLE.replace("(n)", "(n + 1)")),
    "a table of a table": ([OLD, "U" + TABLE[1:], "T = U[::-1]\n", LOOKUP], OLD, NEW),
    "a table through another": ([TWICE, OLD, TABLE.replace("half", "twice"), LOOKUP], OLD, NEW),
    "a table filled in a loop": (
        [OLD, "T = []\n", "for n in range(9):\n    T.append(half(n))\n", LOOKUP],
        OLD,
        NEW,
    ),
    "a table of functions": ([OLD, "F = {1: half}\n", "def solve(x):\n    return F[1](x)\n"], OLD, NEW),
    "a table through a memo": (["MEMO = {}\n", MEMO, TABLE, LOOKUP], MEMO, MEMO.replace("// 2", "// 3")),
    "a table through a cache": (
        ["import functools\n", OLD, f"@functools.cache\n{TWICE}", TABLE.replace("half", "twice"), LOOKUP],
        OLD,
        NEW,
    ),
    "a wrapped function": ([OLD, "half = (lambda f: lambda n: -f(n))(half)\n", SOLVE], OLD, NEW),
    "a table that is added to": (
        [RATES, "RATES['c'] = 3\n", "def solve(x):\n    return sum(RATES.values())\n"],
        RATES,
        RATES.replace("1,", "5,"),
    ),
    "a new helper and an import": (
        [OLD, TABLE, LOOKUP],
        OLD,
        "import math\ndef half(n):\n    return up(n / 2)\ndef up(n):\n    return math.ceil(n)\n",
    ),
    "an indent": (
        [(LOOP := "def half(n):\n    for i in range(n + 1):\n        n += i\n        return n\n"), SOLVE],
        LOOP,
        LOOP.replace("    return", "return"),
    ),
    "a line that solve has too": (
        [OLD, "def solve(n):\n    n = half(n)\n    return n // 2\n"],
        OLD,
        NEW,
    ),
}


def prompt_for(source):
    return Script(source + CHECKS).spec()


def answers(*programs):
    names = {}
    for program in programs:
        exec(program, names)
    return [names["solve"](n) for n in range(9)]


def diff(before, after):
    return fenced(
        "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a", "b")), "diff"
    )


FORMS = {
    "bare": lambda new, **_: new,
    "fenced": lambda new, **_: f"Only this changes.\n\n{fenced(new)}That is all.",
    "with a demonstration": lambda new, **_: fenced(f"{new}\nprint(solve(None))\nassert False\n"),
    "between quotations": lambda old, new, **_: f"{fenced(old)}becomes\n{fenced(new)}and not\n{fenced(old)}",
    "after solve is quoted": lambda new, prompt, **_: f"{fenced(prompt.broken)}is right. Use:\n{fenced(new)}",
    "before solve is quoted": lambda new, prompt, **_: f"{fenced(new)}This stays:\n{fenced(prompt.broken)}",
    "a replacement": lambda old, new, **_: replacement(old.rstrip(), new.rstrip()),
    "a diff": lambda before, after, **_: diff(before + CHECKS, after + CHECKS),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("bug", BUGS)
def test_a_mended_helper_gives_what_the_edited_script_gives(bug, form):
    parts, old, new = BUGS[bug]
    before, after = ("\n\n".join(each if part == old else part for part in parts) for each in (old, new))
    prompt = prompt_for(before)
    code = code_in(FORMS[form](old=old, new=new, before=before, after=after, prompt=prompt), prompt)
    assert answers(prompt.helpers, code) == answers(after) != answers(before)


PROMPT = prompt_for(OLD + TABLE + LOOKUP)
MENDED = answers(NEW + TABLE + LOOKUP)
OWN = "def solve(x):\n    return T[int(x)]\n"


@pytest.mark.parametrize(
    "reply",
    [
        NEW + LOOKUP,
        OWN + NEW.rstrip(),
        fenced(OWN + NEW + "print(solve())\n"),
        fenced(OWN) + "And:\n" + fenced(NEW),
        fenced(NEW + "print(half())\n") + "And:\n" + fenced(OWN),
        fenced(OLD + OWN) + "But the helper must be:\n" + fenced(NEW),
        fenced(NEW + OWN) + "In short:\n" + fenced("def half(n):\n    return 0\n"),
        fenced("def half(n):\n    return 0\n") + "No:\n" + fenced(NEW),
        fenced("def solve(x):\n    return 0\n") + "No:\n" + fenced(LOOKUP + NEW),
        fenced("def solve(x):\n    ...\n") + fenced(NEW) + fenced("T = [...]\n"),
        fenced(NEW) + "For example:\n" + fenced("T = [0]\nprint(solve(0))\n"),
        NEW + "def solve(x, table=T):\n    return table[x]\n",
        replacement("n // 2", "(n + 1) // 2"),
        diff(f"{LOOKUP}\n{OLD}", f"{LOOKUP}\n{NEW}"),
    ],
)
def test_a_table_is_built_again_however_the_helper_is_mended(reply):
    assert answers(PROMPT.helpers, code_in(reply, PROMPT)) == MENDED


def test_helpers_may_be_mended_in_several_blocks_and_in_any_order():
    prompt = prompt_for(f"K = 1\n{OLD}T = [K * half(n) for n in range(9)]\n{LOOKUP}")
    for reply in (
        fenced(NEW) + fenced("K = 2\n"),
        fenced("K = 2\n") + fenced(NEW),
        NEW + "K = 2\n",
        f"K = 2\n\nAnd so:\n\n{NEW}",
    ):
        assert answers(prompt.helpers, code_in(reply, prompt)) == [2 * n for n in MENDED]


def test_a_part_of_a_table_may_be_set():
    assert answers(PROMPT.helpers, code_in(fenced("T[1] = 7\n"), PROMPT))[:3] == [0, 7, 1]


def test_a_line_that_an_edit_removes_stays_removed():
    prompt = prompt_for(f"{OLD}{TABLE}T[1] = 7\n{LOOKUP}")
    reply = diff(f"{OLD}{TABLE}T[1] = 7\n", NEW + TABLE)
    assert answers(prompt.helpers, code_in(reply, prompt)) == MENDED


def test_a_table_that_the_reply_does_not_use_is_left_alone():
    reply = "def half(a, b):\n    return a // b\ndef solve(x):\n    return half(x + 1, 2)\n"
    assert code_in(reply, PROMPT) == reply


def test_a_class_is_not_defined_again_without_need():
    prompt = prompt_for(
        f"{OLD}class A:\n    def f(self): return half(1)\ndef solve(x):\n    return A().f()\n"
    )
    assert "class" not in code_in(NEW, prompt)


@pytest.mark.parametrize(
    "reply",
    [
        OLD,
        fenced('def half(n: int):\n    """Halves."""\n    return n//2  # as it was\n'),
        fenced("def half(n):\n    ...\n"),
        "def pages(x):\n    return (x + 1) // 2\n",
        f"{OLD}def pages(x):\n    return half(x + 1)\n",
        f"{NEW}def pages(x):\n    return half(x)\n",
        "def halve(n):\n    return (n + 1) // 2\n",
    ],
)
def test_a_quoted_helper_or_a_function_of_another_name_is_no_answer(reply):
    assert code_in(reply, PROMPT) is None


@pytest.mark.parametrize(
    "ending", ["def half(n):\n    return (n +", "def half(n):\n    retrun n\n```", "T = [1,"]
)
def test_a_last_mend_that_does_not_parse_is_still_the_answer(ending):
    with pytest.raises(SyntaxError):
        answers(code_in(f"{fenced(NEW)}Or rather:\n```python\n{ending}", PROMPT))


def test_no_edit_reaches_the_checks():
    assert code_in(replacement("T = [half", "U = [half"), PROMPT)
    assert code_in(replacement("SECRET = ", "T = "), PROMPT) is None
    assert "1234" not in code_in(
        replacement("T = ", "U = "), prompt_for(f"T = [1]; HIDDEN = [1234]\n{LOOKUP}")
    )


def test_in_a_conversation_a_mend_is_code_and_an_edit_goes_on_from_the_last_code():
    def given_by(*replies):
        return answers(PROMPT.helpers, last_code_in(replies, PROMPT))

    assert given_by("return 0", fenced(NEW), "Done: `half(3)` is 2.", fenced("half(3)\n")) == MENDED
    assert given_by(fenced(NEW), replacement("(n + 1) // 2", "7"), "Done.") == [7] * 9
    assert given_by(OWN, replacement("n // 2", "(n + 1) // 2"), replacement("T[int(x)]", "-T[x]")) == [
        -n for n in MENDED
    ]
    assert given_by(f"{LOOKUP.rstrip()} + 1", replacement("    return T[x]", "    return 7")) == [7] * 9


@pytest.mark.parametrize("bug", ["a table through another", "an instance"])
def test_the_grader_gives_the_verdict_of_the_edited_script(tmp_path, bug):
    parts, old, new = BUGS[bug]
    before, after = ("\n\n".join(each if part == old else part for part in parts) for each in (old, new))
    checks = "\n".join(f"check('{n}', solve({n}), {value})" for n, value in enumerate(answers(after)))
    record = recorded(script_of(before, checks), fixed=script_of(after, checks))
    replies = [new, diff(before, after), new.replace("return ", "return 1 + "), old]
    grades = graded(tmp_path, record, *replies, variants=False)
    assert [grade.failure or grade.passed for grade in grades] == [True, True, "wrong", "no-code"]
