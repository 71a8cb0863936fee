import json

import pytest
from hypothesis import given

from failuremap.corpus.pointer_lines import located, place_of_id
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


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{"a": 1,\n "id": "FA-1"}', (4, None)),
        ('{"a": "\\"id\\"", "id": "FA-1"}', (3, 26)),
        ('{"a": {"id": 1},\n "id": "FA-1"}', (4, None)),
        ('{"a": "\\"id",\n "id": "FA-1"}', (4, None)),
        ('{"a": {"id": 1},\n "\\u0069d": "FA-1"}', (4, None)),
        ('{"a": "id",\n "i\\u0064": "FA-1"}', (4, None)),
    ],
)
def test_a_records_id_is_told_from_its_lookalikes(text, place):
    assert place_of_id(text, 3, 10) == place
