"""Each code of the report, from a record that earns it."""

import json

import pytest

import failuremap
from failuremap.record.digests import seal
from tests.support import pythons
from tests.support.records import (
    EPILOGUE,
    PUBLISHED,
    PUBLISHED_FILES,
    ROOT,
    line_of,
    misbehaving,
    published,
    recorded,
    save,
    script,
    set_source,
)
from tests.support.running import codes, verify_one

PASSING = script("check('the bug', 2, 2)", failing=False)


def edited(old, new):
    record = published()
    source = record["implementations"]["broken"]["source"]
    assert old in source
    return set_source(record, "broken", source.replace(old, new))


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.12", "3.13", "3.14", "3.14t"])
@pytest.mark.parametrize("runner", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_the_published_records_verify(version, runner):
    result = failuremap.verify(PUBLISHED_FILES, python=pythons.python(version), runner=runner, strict=True)
    assert result.environment.python.startswith(version.removesuffix("t"))
    rows = {row.id: (row.status, row.case_digest, row.findings) for row in result.records}
    assert [rows[name] for name in PUBLISHED] == [("verified", "unchecked", ())] * 2


def test_an_observation_names_its_check_and_its_line(tmp_path):
    record = published()
    recording = record["verification"]["broken"]
    recording["observations"][1]["actual"] = "forged"
    recording["stdout"] = recording["stdout"].replace("[-1, 2]", '"forged"')
    corpus = save(tmp_path, record, indent=2)
    finding = failuremap.verify(corpus).records[0].findings[0]
    assert (finding.code, finding.stage, finding.check) == ("observation", "broken", "before chunk")
    assert finding.message == "check 'before chunk': recorded 'forged', observed [-1, 2]"
    assert finding.pointer == "/verification/broken/observations/1/actual"
    assert finding.line == line_of(corpus / "00000.json", '"actual": "forged"')


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("return [s,e]", "return [e,s]", "observation"),
        ("return [s,e]", "return [s or False,e]", "observation"),
        ("check('empty'", "check('void'", "observation"),
        ("check('negative base'", "(0,'negative base'", "observation"),
        ("print(json", "check('extra',1,1)\nprint(json", "observation"),
        ("else 1)", "else 2)", "exit-code"),
        ("print(json", "print(end=' ')\nprint(json", "stdout"),
        ("return [s,e]", "return [float(s),e]", "stdout"),
        ("ensure_ascii=False))", "ensure_ascii=False), end='\\r\\n')", "stdout"),
        ("return [s,e]", "return [s,e", "crash"),
        ("raise SystemExit", "import os, sys; sys.stdout.flush(); os.abort()\nraise SystemExit", "crash"),
    ],
)
def test_the_most_specific_difference_is_reported(tmp_path, old, new, code):
    assert codes(verify_one(tmp_path, edited(old, new))) == {code}


def test_a_full_record_verifies(tmp_path):
    assert verify_one(tmp_path, recorded(script(), fixed=PASSING)).findings == ()


@pytest.mark.parametrize(("source", "fixed", "stages"), [(PASSING, None, 2), (script(), script(), 1)])
def test_a_stage_with_the_wrong_outcome_fails_though_it_reproduces(tmp_path, source, fixed, stages):
    row = verify_one(tmp_path, recorded(source, fixed=fixed))
    assert [finding.code for finding in row.findings] == ["outcome"] * stages


def test_a_further_stage_is_run_too(tmp_path):
    record = published()
    for section in ("implementations", "verification"):
        record[section]["second/try"] = record[section]["attempt"]
    assert verify_one(tmp_path, record).findings == ()
    (finding, *_) = verify_one(tmp_path, set_source(record, "second/try", "")).findings
    assert (finding.code, finding.pointer) == ("crash", "/implementations/second~1try/source")


def test_warnings_fail_only_when_strict(tmp_path):
    record = misbehaving("import sys; print('note', file=sys.stderr)")
    row = verify_one(tmp_path, record)
    assert (row.status, codes(row, "warning")) == ("verified", {"stderr"})
    assert verify_one(tmp_path, record, strict=True).status == "failed"
    del record["verification"]["broken"]["stderr"]
    assert verify_one(tmp_path, record, strict=True).findings == ()


def test_stages_that_face_other_checks_are_a_warning(tmp_path):
    record = recorded(script(), fixed=script("check('the bug', 1, 1)", failing=False))
    row = verify_one(tmp_path, record)
    assert (row.status, codes(row, "warning")) == ("verified", {"fixtures-differ"})


def test_unusual_values_are_judged_like_any_other(tmp_path):
    source = script("""
        import sys
        sys.set_int_max_str_digits(0)
        check("floats", [float("nan"), float("inf"), -0.0], 0)
        check("surrogate", "\\ud800", "")
        check("tuple", (1, 2), [1, 2])
        check("keys", {2: 0, 1: 0}, {2: 0, 1: 0})
        check("long", 10**5000, 0)
    """)
    list(failuremap.load(ROOT / "records"))  # which lets this process read long integers too
    record = recorded(source)
    assert verify_one(tmp_path, record).findings == ()
    row = verify_one(tmp_path, set_source(record, "broken", source.replace("10**5000", "10**5000 + 1")))
    (finding,) = row.findings
    assert finding.recorded.endswith("00") and finding.observed.endswith("01") and len(finding.message) < 200


def test_bytes_that_are_not_text_are_compared_too(tmp_path):
    record = recorded(script("import os\nos.write(1, b'\\xff')"))
    assert verify_one(tmp_path, record).findings == ()
    assert codes(
        verify_one(tmp_path, set_source(record, "broken", script("import os\nos.write(1, b'\\xfe')")))
    ) == {"stdout"}


@pytest.mark.parametrize("rounded", [2.0**64, 18446744073709552000, 18446744073709551616])
def test_an_integer_that_a_json_tool_rounded_is_a_warning(tmp_path, rounded):
    record = recorded(script("check('big', [2**64 + 1], 0)"))
    record["verification"]["broken"] = json.loads(json.dumps(record["verification"]["broken"]))
    record["verification"]["broken"]["observations"][0]["actual"] = [rounded]
    row = verify_one(tmp_path, record)
    assert (row.status, codes(row, "warning")) == ("verified", {"rounded"})
    record["verification"]["broken"]["observations"][0]["actual"] = [2**64 + 2]
    assert codes(verify_one(tmp_path, record)) == {"inconsistent", "observation"}


def test_a_duplicate_id_falls_on_the_later_row(tmp_path):
    malformed = published() | {"checks": "six"}
    first, second, third = failuremap.verify(save(tmp_path, published(), published(), malformed)).records
    assert [codes(first), codes(second), codes(third)] == [
        set(),
        {"duplicate-id"},
        {"duplicate-id", "schema"},
    ]
    assert first.origin.path in second.findings[0].message


def test_case_digests(tmp_path):
    sealed = published() | {"id": "FX-1", "digest_scheme": "fmap-1"}
    sealed["sha256"] = seal(sealed).upper()
    edited_prose = sealed | {"id": "FX-2"}
    unsealed = {key: value for key, value in sealed.items() if key != "digest_scheme"} | {"id": "FX-3"}
    other_scheme = published() | {"digest_scheme": "later-2"}
    unwritable = sealed | {"id": "FX-4", "extra": float("nan")}
    rows = failuremap.verify(save(tmp_path, sealed, edited_prose, unsealed, other_scheme, unwritable)).records
    assert [(row.status, row.case_digest, [item.code for item in row.findings]) for row in rows] == [
        ("verified", "ok", []),
        ("failed", "mismatch", ["case-digest"]),
        ("failed", "mismatch", ["case-digest"]),
        ("verified", "unchecked", ["case-digest"]),
        ("failed", "mismatch", ["case-digest"]),
    ]


def test_a_printed_result_with_malformed_observations_is_a_difference(tmp_path):
    source = "import json\nobservations = [{'passed': False}]\n" + EPILOGUE
    assert codes(verify_one(tmp_path, set_source(published(), "broken", source))) == {"observation"}
