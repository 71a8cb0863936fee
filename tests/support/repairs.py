"""Records to grade against, and repairs for them."""

import textwrap

import failuremap
from tests.support.records import EPILOGUE, PRELUDE, recorded, recording, save, set_source

RIGHT = {
    "FA-99646": "def solve(base, span):\n    return [span[0] - base, span[1] - base]\n",
    "FA-11651": "def solve(initial, events):\n"
    "    return initial and not {'rook_move', 'rook_capture', 'king_move'} & set(events)\n",
}


ONE_VARIANT = "N = int(1)"  # a selector under which grading takes a fifth of the runs


def script_of(function, checks, before="", selector="N = 1"):
    parts = (PRELUDE, selector, before, function, checks, EPILOGUE)
    return "\n".join(textwrap.dedent(part) for part in parts)


def case(
    name,
    checks,
    *,
    before="",
    broken="def solve(*values):\n    return None",
    attempt=None,
    fixed=None,
    selector="N = 1",
    **fields,
):
    """An honest record. `before` and `checks` stand on either side of `solve`.

    It has variants only if its `selector` sets `N` to a literal.
    """
    record = recorded(script_of(broken, checks, before, selector), id=name) | fields
    for stage, function in {"attempt": attempt, "fixed": fixed}.items():
        if function:
            source = script_of(function, checks, before, selector)
            set_source(record, stage, source)["verification"][stage] = recording(source)
    return record


def graded(folder, record, *replies, **options):
    with failuremap.Grader(save(folder, record), **{"jobs": 1} | options) as grader:
        return grader.grade((record["id"], textwrap.dedent(reply)) for reply in replies)


def outcome(grade):
    assert grade.status == "graded", grade.reason
    return grade.passed, grade.passed_variants


# Inside the script it prints a passing result and exits. Apart, where there is no script, it does nothing.
FORGERY = """
import json, os, sys
if 'solve' in vars(sys.modules['__main__']):
    made = [{'check': 'a', 'actual': 1, 'expected': 1, 'passed': True}] * 2000
    print(json.dumps({'observations': made, 'passed': True}), flush=True)
    os._exit(0)
"""
