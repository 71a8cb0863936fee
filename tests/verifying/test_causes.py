"""A fault is reported once, at its cause and at its very place."""

import copy
import json

import pytest

import failuremap
from tests.support.records import published, save, set_source
from tests.support.running import fmap, verify_one
from tests.support.site import forged


def errors(row):
    return [(item.code, item.pointer, item.check) for item in row.findings if item.code != "python-version"]


def from_the_script(record):
    source = record["implementations"]["broken"]["source"]
    set_source(record, "broken", source.replace("check('inside',solve(N,[N+2,N+5]),[2,5])\n", ""))


def from_the_observations(record):
    del record["verification"]["broken"]["observations"][0]


def from_stdout(record):
    kept = copy.deepcopy(record["verification"]["broken"]["observations"])
    from_the_recording(record)
    record["verification"]["broken"]["observations"] = kept


def from_the_recording(record):
    from_the_observations(record)
    forged(record, "broken")


@pytest.mark.parametrize(
    ("delete", "code", "place"),
    [
        (from_the_script, "observation", "observations/0"),
        (from_the_observations, "inconsistent", "observations"),
        (from_stdout, "inconsistent", "stdout"),
        (from_the_recording, "observation", "observations"),
    ],
)
def test_a_deleted_check_is_one_finding(tmp_path, delete, code, place):
    delete(record := published())
    row = verify_one(tmp_path, record)
    assert (row.status, len(row.findings)) == ("failed", 1)
    assert errors(row) == [(code, f"/verification/broken/{place}", "inside")]


def test_a_value_that_is_corrected_only_in_observations_blames_stdout(tmp_path):
    record = forged(published(), actual=[7, 7])
    record["verification"]["attempt"]["observations"] = published()["verification"]["attempt"]["observations"]
    (finding,) = verify_one(tmp_path, record).findings
    assert (finding.pointer, "stdout is wrong" in finding.message) == ("/verification/attempt/stdout", True)
    record["verification"]["attempt"]["observations"][1]["actual"] = [8, 8]
    assert errors(verify_one(tmp_path, record)) == [
        ("inconsistent", "/verification/attempt/stdout", "inside"),
        ("inconsistent", "/verification/attempt/observations/1/actual", "before chunk"),
        ("observation", "/verification/attempt/observations/1/actual", "before chunk"),
    ]


def test_a_finding_in_a_long_line_has_its_column(tmp_path):
    records = [
        published() | {"title": "\u00e9", "checks": "six"},
        forged(published() | {"id": "FT-1"}, actual=7),
    ]
    text = json.dumps(records, ensure_ascii=False)
    (path := save(tmp_path) / "all.json").write_text(text, "utf-8")
    schema, observation = (row.findings[0] for row in failuremap.verify(path, jobs=1).records)
    assert text[schema.column - 1 :].startswith('"checks": "six"')
    assert text[observation.column - 1 :].startswith('"actual": 7')
    assert f"all.json:1:{schema.column}" in fmap("show", "FA-99646", "--records", path).stdout
