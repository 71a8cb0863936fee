import json

from hypothesis import given

from failuremap.corpus.pointer_lines import located
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import pointer
from tests.support.values import JSON_VALUES, places


def line(text, place, first_line=1):
    return located([Finding(Code.SCHEMA, "", place)], text, first_line)[0].line


@given(JSON_VALUES)
def test_every_pointer_is_found_on_its_line(value):
    text = json.dumps(value, indent=1)
    lines = text.split("\n")
    # With an indent, each value starts a line of its own, in the order of a walk.
    starts = [number for number, row in enumerate(lines, 1) if row.strip()[0] not in "]}"][1:]
    assert [line(text, pointer(*path)) for path in places(value)] == starts


def test_a_missing_place_falls_on_its_nearest_parent():
    assert line('\n{"a":\n {"b":\n  1}}', "/a/b/c/d", first_line=10) == 12
    assert line('\n{"a":\n {"b":\n  1}}', "/absent") == 2
