"""What of a script a repair is given."""

import ast

import pytest

from failuremap.grading.script_parts import Script
from tests.support.records import PRELUDE


def helpers(before, body="0", checks="check('a', solve(), 0)", contract=""):
    script = Script(f"{PRELUDE}N = 1\n{before}\ndef solve(): return {body}\n{checks}\n")
    return script.spec(script.named_in(contract)).helpers


@pytest.mark.parametrize(
    ("before", "body", "checks"),
    [
        ("T = {}\nfor k in (1,): T[k] = k\nc = []\nfor k in (1,): c.append(7771)", "T", "check('a', 0, c)"),
        ("SCALE, WANT = 2, 7771", "SCALE", "check('a', solve(), WANT)"),
        ("rows = [7771]", "0", "def main():\n    check('a', solve(), rows)\nmain()"),
        ("def cases_1(): return 7771", "0", "check('a', solve(), globals()[f'cases_{N}']())"),
        ("C = []\nadd = C.append\n@add\ndef one(): return 7771", "0", "check('a', solve(), C[0]())"),
        ("import random\nrows = [7771]\nrandom.shuffle(rows)", "random", "check('a', solve(), rows)"),
        ("WANT_1 = 7771", "0", "check('a', solve(), locals()[f'WANT_{N}'])"),
        (
            "import pathlib\npathlib.Path('g').write_text('7771')",
            "0",
            "check('a', solve(), open('g').read())",
        ),
        ("rows = [7771]", "len(rows)", "for row in rows: check('a', solve(), row)"),
    ],
)
def test_no_fixture_is_given(before, body, checks):
    exec(given := helpers(before, body, checks), {})
    assert "7771" not in given


@pytest.mark.parametrize(
    ("before", "contract", "wanted"),
    [
        ("from decimal import *\ngetcontext().prec = 3", "", "prec = 3"),
        (
            "import decimal\nP = 3\nc = decimal.getcontext()\nc.prec = P",
            "",
            "P = 3\nc = decimal.getcontext()",
        ),
        ("try:\n    from math import isqrt\nexcept ImportError:\n    isqrt = None", "", "import isqrt"),
        ("MISSING = -1", "", "MISSING = -1"),
        ("RATES = {'a': 2}", "Look it up in RATES.", "RATES ="),
        ("class Overdraft(Exception): pass\nprint(Overdraft)", "Raise Overdraft.", "class Overdraft"),
        ("def coin(): pass\nprint(coin)", "Use coin().", "def coin"),
    ],
)
def test_what_a_right_repair_needs_is_given(before, contract, wanted):
    assert wanted in helpers(before, contract=contract)


def test_a_constant_in_a_loop_of_checks_is_no_table():
    checks = "for x in (LIMIT - N, LIMIT): check('a', solve(), x)"
    assert "LIMIT = 10" in helpers("LIMIT = 10", checks=checks, contract="At most LIMIT.")
    assert "LIMIT" not in helpers("LIMIT = 10", checks=checks)


def test_a_local_named_check_makes_no_fixture():
    before = "W = [3, 1]\ndef digit():\n    check = 0\n    for w in W: check += w\n    return check"
    assert "W = [3, 1]" in helpers(before, "digit()")


@pytest.mark.parametrize(
    "source",
    [
        "x = [1]\nx.append(2)\nx.append(2)\nif x:\n    y = 1\nelse:\n    y = 2\n",
        "text = '''\nx = 1\n'''\n@print\ndef f(): pass\ny = 1 + \\\nlen(text)\n",
        "".join(f"v{n} = " for n in range(300))
        + "0\ndef f(): return "
        + ", ".join(f"v{n}" for n in range(300)),
    ],
)
def test_a_script_read_in_pieces_is_the_script(source):
    script = Script(source)
    assert script.variant(None) == "".join(ast.unparse(node) + "\n" for node in ast.parse(source).body)
    exec(source, made := {})
    assert script.names == made.keys() - {"__builtins__"}


@pytest.mark.parametrize(
    "source", ["x = 1\nfrom __future__ import annotations", "x = 1\nglobal x", "x = 1\nreturn"]
)
def test_statements_that_do_not_compile_together_are_refused(source):
    with pytest.raises(SyntaxError):
        Script(source)
