"""A record's targets are decided in one place, and all of grading follows them."""

import dataclasses

import failuremap
from failuremap.grading.script_parts import Parts
from failuremap.record.record import Record
from tests.support.records import save
from tests.support.repairs import case

BROKEN = "def scaled(x):\n    return x + RATE\n"


class WithAnotherTarget(Record):
    targets = ("scaled",)


def record_in(folder):
    checks = "for x in (N, 7, 30): check('a', scaled(x), WANTED * x)"
    fixed = "def scaled(x): return x * RATE"
    made = case("FT-1", checks, before="RATE = 3\nWANTED = 3", broken=BROKEN, fixed=fixed)
    (record,) = failuremap.load(save(folder, made))
    return WithAnotherTarget(*(getattr(record, field.name) for field in dataclasses.fields(record)))


def test_the_spec_puts_each_name_in_one_group(tmp_path):
    spec = Parts.of(record_in(tmp_path)).spec()
    assert (spec.targets, spec.broken, spec.signature) == (("scaled",), BROKEN, "def scaled(x):")
    assert (spec.given, spec.helpers) == (("RATE",), "import json\nRATE = 3\n")
    assert "WANTED" in spec.withheld and "WANTED = 3" in spec.checks and "x + RATE" not in spec.checks


def test_replies_are_read_run_and_explained_by_the_targets_name(tmp_path):
    replies = (
        "Try:\n```python\ndef scaled(x):\n    return 3 * x\n```",
        "return x",
        "def solve(x): return 3 * x",
    )
    with failuremap.Grader([record_in(tmp_path)], jobs=1) as grader:
        right, wrong, misnamed = grader.grade(("FT-1", reply) for reply in replies)
    assert (right.solved, right.basis) == (True, "reference"), right
    assert (wrong.failure, "scaled(7) gave 7" in wrong.feedback) == ("wrong", True)
    assert (misnamed.failure, "named scaled" in misnamed.reason) == ("no-code", True)
