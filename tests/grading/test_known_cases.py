"""Model-written repairs and replies, each with the grade that it must get."""

import json

import pytest

import failuremap
from tests.support.records import ROOT
from tests.support.repairs import case, graded, outcome


def lines(name):
    return [json.loads(line) for line in (ROOT / "tests/samples" / name).read_text("utf-8").splitlines()]


@pytest.mark.parametrize("item", lines("repairs.jsonl"), ids=lambda item: item["name"])
def test_a_repair_gets_its_grade(tmp_path, item):
    stages = {name: item.get(name) for name in ("broken", "attempt", "fixed")}
    record = case("FT-1", item["checks"], before=item["helpers"], **stages)
    (grade,) = graded(tmp_path, record, item["repair"])
    assert outcome(grade)[1] == item["passes"], grade.reason


def test_each_reply_gets_its_grade():
    items = lines("replies.jsonl")
    with failuremap.Grader(ROOT / "records/FA-99646.json") as grader:
        grades = grader.grade((item["task_id"], item["completion"]) for item in items)
    found = {item["name"]: grade.passed for item, grade in zip(items, grades, strict=True)}
    assert found == {item["name"]: item["passes"] for item in items}
