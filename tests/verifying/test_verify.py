import json
import os

import pytest
from jsonschema import Draft202012Validator

from failuremap.sandbox.options import RunOptions
from tests.support import pythons
from tests.support.records import (
    PUBLISHED,
    PUBLISHED_FILES,
    ROOT,
    misbehaving,
    numbered,
    published,
    recorded,
    save,
    script,
    set_source,
)
from tests.support.running import codes, fmap, report, start_fmap, strict_json

REPORT_SCHEMA = Draft202012Validator(json.loads((ROOT / "schemas/report.schema.json").read_bytes()))


def mixed_corpus(folder):
    nan = set_source(
        recorded(script("check('nan', float('nan'), 0)")), "broken", script("check('nan', 1e999, 0)")
    )
    corpus = save(folder, published(), nan, {"id": "FA-1"}, indent=1)
    (corpus / "cut.json").write_text('{"id":')
    return corpus


def test_the_published_records_verify_in_one_line():
    done = fmap("verify", *(f"records/{name}.json" for name in PUBLISHED))
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert done.stdout.startswith("2 records: 2 verified, 0 failed, 0 errors")


@pytest.mark.slow
def test_verbose_lists_every_record_and_examples_need_no_folder(tmp_path):
    lines = fmap("verify", "--examples", "-v", cwd=tmp_path).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:3]] == [["verified", name] for name in PUBLISHED]
    assert "case digest unchecked" in lines[0]


def test_the_report_fits_its_schema_and_jsonl_is_its_rows(tmp_path):
    mixed_corpus(tmp_path)
    status, result = report("./corpus/", cwd=tmp_path)
    REPORT_SCHEMA.validate(result)
    assert (status, result["summary"]) == (1, {"records": 4, "verified": 1, "failed": 3, "errors": 0})
    assert [(row["id"], row["path"], codes(row)) for row in result["records"]] == [
        ("FA-99646", "./corpus/00000.json", set()),
        ("FT-1", "./corpus/00001.json", {"observation"}),
        ("FA-1", "./corpus/00002.json", {"schema"}),
        (None, "./corpus/cut.json", {"unreadable"}),
    ]
    lines = fmap("verify", "./corpus/", "--format", "jsonl", cwd=tmp_path).stdout.splitlines()
    assert list(map(strict_json, lines)) == result["records"]


def test_a_report_keeps_every_field_of_the_stored_sample(tmp_path):
    stored = json.loads((ROOT / "tests/samples/report-1.json").read_bytes())
    REPORT_SCHEMA.validate(stored)
    mixed_corpus(tmp_path)
    current = report("corpus", cwd=tmp_path)[1]
    assert stored["environment"].keys() <= current["environment"].keys()
    assert stored["summary"].items() <= current["summary"].items()
    for old, new in zip(stored["records"], current["records"], strict=True):
        for old_finding, new_finding in zip(old.pop("findings"), new["findings"], strict=True):
            assert (old_finding | {"message": new_finding["message"]}).items() <= new_finding.items()
        assert old.items() <= new.items()


def test_a_text_error_names_file_line_pointer_and_cause(tmp_path):
    corpus = save(tmp_path, {**published(), "checks": "six"}, indent=1)
    printed = fmap("verify", corpus).stdout
    assert f"schema  {corpus}/00000.json:4  /checks\n    expected an integer, found 'six'\n" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a file or a folder"),
        (["absent"], "absent: no such file"),
        (["records", "absent"], "absent: no such file"),
        (["docs"], "no records in docs"),
        (["records", "-j", "0"], "jobs must be at least 1"),
        (["records", "--timeout", "inf"], "timeout must be"),
        (["records", "--memory", "lots"], "not a size"),
        (["records", "--memory", "512"], "not 512 bytes"),
        (["records", "--repeat", "0"], "repeat must be"),
        (["records", "--python", "no-such-python"], "no such program"),
        (["records", "-o", "README.md/report.json"], "cannot write"),
        (["records", "-o", "docs"], "cannot write"),
    ],
)
def test_wrong_usage_exits_2(arguments, cause):
    done = fmap("verify", *arguments)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


def test_a_program_that_is_not_python_exits_3():
    done = fmap("verify", "records", "--python", pythons.program("true"))
    assert (done.returncode, "does not answer as a Python interpreter" in done.stderr) == (3, True)


@pytest.mark.parametrize(("size", "status"), [("100M", 1), ("0.5GiB", 0), ("400 mb", 0), (str(400 << 20), 0)])
def test_memory_takes_a_size(tmp_path, size, status):
    assert (
        fmap("verify", save(tmp_path, misbehaving("bytes(200 << 20)")), "--memory", size).returncode == status
    )


def test_the_help_states_the_real_defaults():
    words = " ".join(fmap("verify", "--help").stdout.split())
    defaults = RunOptions()
    for default in (f"{defaults.timeout:g}", f"{defaults.memory >> 30}G"):
        assert f"[default: {default}]" in words
    assert f"[default: {report('records/FA-99646.json')[1]['environment']['runner']}, or" in words


def test_output_is_written_when_records_fail_and_its_folder_is_made(tmp_path):
    target = tmp_path / "new/folder/report.json"
    done = fmap("verify", mixed_corpus(tmp_path), "--format", "json", "-o", target)
    assert (done.returncode, done.stdout, os.listdir(target.parent)) == (1, "", ["report.json"])
    assert json.loads(target.read_bytes())["summary"]["failed"] == 3


def test_a_report_never_replaces_a_record(tmp_path):
    path = save(tmp_path, published()) / "00000.json"
    assert (fmap("verify", path, "-o", path).returncode, json.loads(path.read_bytes())) == (2, published())


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "first", [{"id": "FA-1"}, published() | {"title": None}], ids=["no record", "faulty"]
)
def test_a_report_replaces_no_file_that_starts_badly(tmp_path, named, first):
    content = "\n".join(map(json.dumps, [first, published() | {"checks": None}]))
    (path := tmp_path / "all.jsonl").write_text(content)
    done = fmap("verify", path if named else PUBLISHED_FILES[0], "-o", path)
    assert (done.returncode, path.read_text()) == (2, content)


def test_a_report_in_the_corpus_is_not_read_by_the_run_that_replaces_it(tmp_path):
    corpus = save(tmp_path, published())
    for _ in range(2):
        assert fmap("verify", corpus, "--format", "json", "-o", corpus / "report.json").returncode == 0


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_a_descriptor_adds_to_the_log_behind_it(tmp_path, name):
    (log := tmp_path / "log").write_text("earlier\n")
    shell = ["bash", "-c", '{ "$@"; echo later; } >> "$0"', log]
    fmap("verify", PUBLISHED_FILES[0], "--format", "jsonl", "-o", name, prefix=shell)
    first, row, last = log.read_text().splitlines()
    assert (first, json.loads(row)["status"], last) == ("earlier", "verified", "later")


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_changes_no_verdict(tmp_path, closing):
    shell = ["bash", "-c", f'"$@" {closing}', "bash"]
    assert fmap("verify", PUBLISHED_FILES[0], "-o", tmp_path / "report", prefix=shell).returncode == 0
    assert "1 verified" in (tmp_path / "report").read_text()


def test_a_duplicate_id_is_on_its_line_in_a_record_that_breaks_the_schema(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(published()))
    (tmp_path / "b.json").write_text('{\n"title": 1,\n"id": "FA-99646"\n}')
    findings = report(tmp_path)[1]["records"][1]["findings"]
    assert [item["line"] for item in findings if item["code"] == "duplicate-id"] == [3]


def test_output_follows_a_link_and_writes_to_a_device(tmp_path):
    (tmp_path / "link").symlink_to("real")
    fmap("verify", *PUBLISHED_FILES, "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and "verified" in (tmp_path / "real").read_text()
    assert "verified" in fmap("verify", *PUBLISHED_FILES, "-o", "/dev/stdout").stdout


def test_a_full_disk_is_no_verdict():
    done = fmap("verify", *PUBLISHED_FILES, "-o", "/dev/full")
    assert (done.returncode, "No space left" in done.stderr) == (3, True)


@pytest.mark.parametrize("arguments", [["list"], ["verify", "-v"], ["verify", "--format", "jsonl"]])
def test_a_closed_pipe_ends_quietly_and_is_no_verdict(tmp_path, arguments):
    with start_fmap(*arguments, save(tmp_path, *numbered([published()] * 1500))) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 141
