"""The template's `check`, as plain Python runs it."""

import json

import pytest

from failuremap.authoring.new_case import checks_file, harness
from failuremap.capturing.check_choice import USUAL_STEPS
from tests.support import pythons
from tests.support.records import plain

PROGRAM = """
import enum
Side, Paper = enum.Flag("Side", "FRONT BACK"), enum.Enum("Paper", {"SMALL": object()})

def growing(items):
    for n in range(2):
        items.append(n)
        yield items

class Node:
    def __init__(self, value, after=None):
        self.value, self.after = value, after

def ring(*values):
    nodes = [Node(value) for value in values]
    for node, after in zip(nodes, nodes[1:] + nodes[:1]):
        node.after = after
    return nodes[0]

def stubborn():
    while True:
        try:
            while True: pass
        except BaseException:
            pass

def endless():
    while True:
        yield

def solve(n):
    "It takes 2 + 4 * n steps, in each of the ways that versions of Python compile differently."
    total = sum([(lambda: 1)() for _ in range(n)])
    while total < 2 * n:
        total += 1
    for _ in (item for item in [0] * n if False):
        pass
    return same(total)

def same(value): return value
def deeper(): return [deeper() for _ in range(1)]
"""
HANGS = "does not finish"
ROWS = [
    ("solve(10), 20, steps=42", 20, True),
    ("solve(10), 20, steps=41", HANGS, False),
    ("stubborn(), None", HANGS, False),
    ("endless(), []", HANGS, False),
    ("deeper(), []", HANGS, False),
    ("stubborn(), 'does not finish'", HANGS, False),
    ("{}[1], 1", "raises KeyError", False),
    ("{}[1], raises(LookupError)", "raises LookupError", True),
    ("{}[1], raises('KeyError', '2')", "raises KeyError: 1", False),
    ("'raises KeyError', raises(KeyError)", "raises KeyError", False),
    ("exit(0), None", "raises SystemExit", False),
    ("iter([1]), [1]", [1], True),
    ("(1,), [1]", "(1,)", False),
    ("{(1, 2): {'b', 'a', 'c'}, 0: set()}, None", "{(1, 2): {'a', 'b', 'c'}, 0: set()}", False),
    ("[1e999, endless(), same, object()], None", "[inf, <an iterator>, <a function>, <object>]", False),
    ("10**5000, 10**5000", hex(10**5000)[:2000], True),
    ("[2.0001, float('nan')], like([2.0, float('nan')], within=1e-3)", "[2.0001, nan]", True),
    ("2.01, like(2.0, within=1e-3)", 2.01, False),
    ("ring(1, 2), like(ring(1, 2))", "Node(value=1, after=Node(value=2, after=...))", True),
    ("ring(1, 1), like(ring(1))", "Node(value=1, after=Node(value=1, after=...))", False),
    ("Node(0, given), like(Node(0, given))", "Node(value=0, after=given)", True),
    ("Node(7), like(given)", "Node(value=7, after=None)", False),
    ("given, like(Node(7))", "given", False),
    ("{}[1], raises((IndexError, 'KeyError'))", "raises IndexError or KeyError", True),
    ("{}[1], raises((IndexError, TypeError))", "raises KeyError", False),
    ("0.1, like(0.0, margin=0.2)", 0.1, True),
    ("0.3, like(0.0, margin=0.2)", 0.3, False),
    ("{1: [0.0]}, like({1: [0.0]}, typed=True)", "{1: [0.0]}", True),
    ("{1: [0]}, like({1: [0.0]}, typed=True)", "{1: [0]}, with the type int", False),
    ("{True}, like({1}, typed=True)", "{True}, with the type bool", False),
    ("type('Sub', (dict,), {})(), like({}, typed=True)", "{}", True),
    ("type('Sub', (dict,), {})(), like({}, typed='exactly')", "{}, with the type Sub", False),
    ("items_of(growing([given])), [[given, 0], [given, 0, 1]]", "[[given, 0], [given, 0, 1]]", True),
    ("items_of(iter(int, 1)), []", HANGS, False),
    ("items_of(None), raises(TypeError)", None, False),
    ("[Paper.SMALL, Side(0), Side(1), Side(3)], []", "[Paper.SMALL, Side(0), Side.FRONT, Side(3)]", False),
]


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.12", "3.13"])
def test_what_a_check_records_under_each_python(version):
    lines = "given = Node(7)\n" + "".join(f"check({text!r}, lambda: {text})\n" for text, *_ in ROWS)
    done = plain(PROGRAM + checks_file(harness(), lines), python=pythons.python(version))
    assert (done.returncode, done.stderr) == (1, b"")
    seen = json.loads(done.stdout)["observations"]
    assert [(item["check"], item["actual"], item["passed"]) for item in seen] == ROWS


def test_new_knows_the_usual_limit_on_steps():
    assert f"\nSTEPS = {USUAL_STEPS:_} " in harness()
