import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from failuremap.corpus.discovery import schema_text
from failuremap.corpus.schema import accepts_quickly, explain, schema_findings
from tests.support.records import published
from tests.support.values import JSON_VALUES, at, places

PLACES = list(places(published()))
NEAR_MISSES = st.sampled_from(
    [
        *("FA-1", "FA-1\n", "\nFA-1", "fa-1", "FA-", "FA-\u0661", "A" * 64, "a" * 64 + "\n", "a" * 63 + "\n"),
        *(1.0, 1.5, True, -1, 10**400, float("inf"), float("nan")),
        *({"source": 1}, {"source": "", "sha256": "a" * 64}, {"stdout": ""}, [{}], ["a"]),
    ]
)


@pytest.mark.parametrize("name", ["record", "report"])
def test_the_schemas_are_draft_2020_12(name):
    schema = json.loads(schema_text(name))
    assert schema["$schema"] == Draft202012Validator.META_SCHEMA["$id"]
    Draft202012Validator.check_schema(schema)


@settings(max_examples=600)
@given(
    st.sampled_from([path for path in PLACES if len(path) < 4]) | st.sampled_from(PLACES),
    st.sampled_from(["replace", "delete", "add beside"]),
    NEAR_MISSES | JSON_VALUES,
)
def test_the_compiled_validator_agrees_with_jsonschema(path, edit, value):
    record = published()
    parent = at(record, path[:-1])
    if edit == "delete":
        del parent[path[-1]]
    else:
        parent["further" if edit == "add beside" and isinstance(parent, dict) else path[-1]] = value
    findings = explain(record)
    assert accepts_quickly(record) == (not findings)
    assert all(len(finding.message) < 200 for finding in findings)


@pytest.mark.parametrize(
    "bad", ["FA-1\n", "fa-1", "FA-", "FA1", "FA-1x", " FA-1", "FA-\u0661", "../FA-1", 1, None]
)
def test_an_id_is_capitals_a_hyphen_and_digits(bad):
    assert [finding.pointer for finding in schema_findings(published() | {"id": bad})] == ["/id"]


def test_what_a_case_page_cannot_supply_is_optional():
    record = published()
    for name in (
        "family",
        "evaluation_group",
        "method",
        "variant_policy",
        "contract_signature",
        "provenance",
    ):
        del record[name]
    for recording in record["verification"].values():
        del recording["elapsed_ms"], recording["stderr"]
    assert schema_findings(record | {"category": "New", "sha256": record["sha256"].upper()}) == []


def test_each_missing_field_is_named_once():
    record = published()
    del record["contract"], record["title"]
    messages = [finding.message for finding in schema_findings(record)]
    assert messages == ["the field 'title' is missing", "the field 'contract' is missing"]


@pytest.mark.parametrize("value", [None, 1, "text"])
def test_what_is_no_object_is_no_record(value):
    assert [finding.message for finding in schema_findings(value)] == [f"expected an object, found {value!r}"]
