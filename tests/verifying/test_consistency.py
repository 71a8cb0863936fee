"""What a record shows before anything runs."""

import hashlib
import json

import pytest

import failuremap
from failuremap.record.check_pairs import Change, changes
from failuremap.record.digests import seal
from failuremap.record.record import Observation
from failuremap.verifying.consistency import inspect
from tests.support.records import ROOT, published, save
from tests.support.values import at

BROKEN = ("verification", "broken")


def inspected(tmp_path, record):
    (entry,) = failuremap.load(save(tmp_path, record))
    return inspect(entry)


@pytest.mark.parametrize(
    ("path", "value", "pointers"),
    [
        (("checks",), 7, {"/checks"}),
        (("provenance", "family"), "other", {"/provenance/family"}),
        ((*BROKEN, "passed"), True, {"/verification/broken/passed"}),
        ((*BROKEN, "exit_code"), 0, {"/verification/broken/exit_code"}),
        ((*BROKEN, "stdout"), "", {"/verification/broken/stdout"}),
        ((*BROKEN, "observations", 2, "actual"), [False, 3], {"/verification/broken/observations/2/actual"}),
        ((*BROKEN, "observations", 2, "passed"), False, {"/verification/broken/observations/2/passed"}),
        (("implementations", "fixed"), {"source": "", "sha256": "0" * 64}, {"/implementations/fixed"}),
        (("verification", "fixed"), published()["verification"]["broken"], {"/verification/fixed"}),
    ],
)
def test_a_record_must_agree_with_itself(tmp_path, path, value, pointers):
    record = published()
    at(record, path[:-1])[path[-1]] = value
    findings = inspected(tmp_path, record).findings
    assert {(finding.code, finding.pointer) for finding in findings} == {
        ("inconsistent", p) for p in pointers
    }


def test_spellings_that_change_nothing_are_no_finding(tmp_path):
    record = published() | {"checks": 6.0}
    at(record, BROKEN).update(exit_code=1.0)
    at(record, BROKEN)["observations"][0]["actual"] = [3.0, 6]
    record["implementations"]["broken"]["sha256"] = record["implementations"]["broken"]["sha256"].upper()
    assert inspected(tmp_path, record).findings == ()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda source: source.replace("\n", "\r\n"), "CRLF line ends"),
        (str.rstrip, "lost its final line end"),
        (lambda source: source + "\ud800", "lone surrogate"),
        (lambda source: source + "#", "does not match its digest"),
    ],
)
def test_a_source_that_does_not_match_is_explained_and_kept_from_running(tmp_path, edit, cause):
    record = published()
    record["implementations"]["broken"]["source"] = edit(record["implementations"]["broken"]["source"])
    inspection = inspected(tmp_path, record)
    (finding,) = inspection.findings
    assert (finding.code, cause in finding.message) == ("source-digest", True)
    assert [stage.name for stage in inspection.runnable] == ["attempt"]


def test_the_case_digest_is_of_the_canonical_form_without_timings_and_observations():
    record = {
        "sha256": "left out",
        "z": [1.0, 1e21, "\u00e9\n"],
        "verification": {"broken": {"stdout": "", "elapsed_ms": 1, "observations": [], "exit_code": 1}},
        "implementations": {"broken": {"sha256": "kept"}},
    }
    canonical = (
        '{"implementations":{"broken":{"sha256":"kept"}},'
        '"verification":{"broken":{"exit_code":1,"stdout":""}},"z":[1,1e+21,"\u00e9\\n"]}'
    )
    assert seal(record) == hashlib.sha256(canonical.encode()).hexdigest()


def test_the_stored_sample_of_a_sealed_record_still_verifies():
    path = ROOT / "tests/samples/sealed-fmap-1.json"
    (row,) = failuremap.verify(path, strict=True).records
    assert (row.status, row.case_digest, json.loads(path.read_bytes())["digest_scheme"]) == (
        "verified",
        "ok",
        "fmap-1",
    )


def test_changes_pair_checks_by_label_and_then_by_order():
    def observations(*pairs):
        return [Observation(label, 0, 0, passed) for label, passed in pairs]

    before = observations(("a", False), ("b", True), ("twin", True), ("twin", False))
    after = observations(("b", False), ("a", True), ("twin", True), ("twin", False), ("c", True))
    assert changes(before, after) == (
        Change.BROKE,
        Change.MENDED,
        Change.STILL_PASSES,
        Change.STILL_FAILS,
        Change.NEW,
    )


@pytest.mark.parametrize(
    ("printed", "recorded", "sealed", "agrees"),
    [
        ({"error": "KeyError"}, {"error": "KeyError"}, True, True),
        ({"error": "KeyError"}, {"error": "forged"}, False, False),
        ({}, {"note": "added"}, False, True),
        ({}, {"note": "added"}, True, False),
    ],
)
def test_an_observations_further_fields_are_bound_by_stdout(tmp_path, printed, recorded, sealed, agrees):
    record = published()
    recording = at(record, BROKEN)
    result = json.loads(recording["stdout"])
    result["observations"][0] |= printed
    recording["observations"][0] |= recorded
    recording["stdout"] = json.dumps(result)
    if sealed:
        record["digest_scheme"] = "fmap-1"
        record["sha256"] = seal(record)
    assert [finding.code for finding in inspected(tmp_path, record).findings] == ["inconsistent"] * (
        not agrees
    )
