"""Reading each check's call from the text of a script."""

import json

import pytest

from failuremap.corpus.loader import load_content
from failuremap.reading.check_calls import calls_of
from tests.support.records import published, set_source
from tests.support.running import fmap


def calls(source, labels="ab"):
    record = set_source(published(), "broken", source)
    made = [{"check": label, "actual": 0, "expected": 0, "passed": True} for label in labels]
    record["verification"]["broken"]["observations"] = made
    return list(calls_of(load_content(json.dumps(record).encode())).values())


ROWS = "[('a', [1, 2], 0), ('b', [3], 0)]"
LOOP = "for label, args, expected in {}:\n    check(label, solve(*args), expected)"


@pytest.mark.parametrize(
    "source",
    [
        "check('a', solve(1, 2), 0)\ncheck('b', lambda: solve(3), 0)",
        f"N = 2\ncases = [[], {ROWS}]\n" + LOOP.format("cases[N - 1]"),
        f"N = 2\ncases = {{2: {ROWS}}}[N]\n" + LOOP.format("cases"),
        'cases = json.loads(\'[["a", [1, 2], 0], ["b", [3], 0]]\')\n' + LOOP.format("cases"),
        f"for at, row in enumerate({ROWS}):\n    check(f'case {{at}}', solve(*row[1]), row[2])",
        f"for label, args, _ in {ROWS}:\n    try: got = solve(*args)\n    except Exception: got = 0\n"
        "    check(label, got, 0)",
    ],
)
def test_a_call_is_shown_with_its_arguments(source):
    assert calls(source) == ["solve(1, 2)", "solve(3)"]


@pytest.mark.parametrize(
    "source",
    [
        f"cases = {ROWS}\ncases[0][1].pop()\n" + LOOP.format("cases"),
        f"cases = {ROWS}\nshuffle(cases)\n" + LOOP.format("cases"),
        f"cases = {ROWS}\nrow = cases[0]\nrow[1].pop()\n" + LOOP.format("cases"),
        f"cases = {ROWS}\ndef drop(): cases[0][1].pop()\ndrop()\n" + LOOP.format("cases"),
        f"N = 1\nN += 1\ncases = [{ROWS}, []]\n" + LOOP.format("cases[N - 1]"),
        "got = solve(1)\ngot.sort()\ncheck('a', got, 0)",
        "check('a', solve(1), 0)\ncheck('a', solve(2), 0)",
        "for a in [1]:\n" + "    a = [a, a]\n" * 60 + "    check('a', solve(a), 0)",
        "t = [" + "0, " * 999 + "]\nfor a in t:\n for b in t:\n  for c in t: pass",
        "check('a', solve(",
    ],
)
def test_no_call_is_guessed(source):
    assert calls(source) == []


def test_show_gives_the_calls():
    assert "solve(1099511627779, -374, 0)" in fmap("show", "FA-86501").stdout
