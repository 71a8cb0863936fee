import json
import os

import pytest

import failuremap
from failuremap import Record, Rejected
from tests.support.records import line_of, published

TEXT = json.dumps(published(), indent=2, ensure_ascii=False)


def load_bytes(tmp_path, content):
    path = tmp_path / "case.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (entry,) = failuremap.load(path)
    return entry


def only_finding(entry):
    assert isinstance(entry, Rejected)
    (finding,) = entry.findings
    return finding


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_record_reads_the_same_however_it_was_saved(tmp_path, encoding):
    assert load_bytes(tmp_path, TEXT.replace("\n", "\r\n").encode(encoding)).data == published()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "empty"),
        (" \n", 2, "empty"),
        ('{\n"id": "FA-1', 2, "cut off"),
        ('{\n"id": "FA-1",\n', 3, "cut off"),
        ('{"a": [1,\n tru', 2, "cut off"),
        ('{"id": "FA-1",}', 1, "trailing comma"),
        ('{"a": [1, 2,]}', 1, "trailing comma"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", 1, "git lfs pull"),
        ("<!DOCTYPE html>\n<title>404</title>", 1, "HTML"),
        ('{\n<<<<<<< HEAD\n"a": 1\n=======\n"a": 2\n>>>>>>> other\n}', 2, "merge conflict"),
        ('{"a": 1}\n}', 2, "more text follows"),
        ('```json\n{"a": 1}\n```', 1, "Markdown"),
        ('{\n// note\n"a": 1}', 2, "comment"),
        ("{'id': 'FA-1', 'title': 'written by Python'}", 1, "double quotes"),
        ('{"a": "two\nlines"}', 1, "raw line break"),
        ('{"a": 1 "b": 2, "c": 3}', 1, "column 9: not JSON: expecting ',' delimiter"),
        ('{\n"title": "caf\u00e9"}'.encode("cp1252"), 2, "column 14: the bytes are not UTF-8"),
    ],
)
def test_a_damaged_file_is_named_with_the_place_and_the_cause(tmp_path, content, line, cause):
    finding = only_finding(load_bytes(tmp_path, content))
    assert (finding.code, finding.line) == ("unreadable", line)
    assert cause in finding.message and f"line {line}, column " in finding.message


def test_a_key_that_appears_twice_is_named(tmp_path):
    text = TEXT.replace('"exit_code": 1,', '"exit_code": 1,\n"exit_code": 0,', 1)
    finding = only_finding(load_bytes(tmp_path, text))
    assert (finding.code, finding.pointer) == ("unreadable", "/verification/attempt/exit_code")
    assert (finding.line, "'exit_code'" in finding.message) == (
        line_of(tmp_path / "case.json", '": 0,'),
        True,
    )


def with_extra(value):
    return TEXT[:-1] + f', "extra": {value}}}'


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (with_extra("[" * 199 + "]" * 199), with_extra("[" * 200 + "]" * 200)),
        (with_extra("[" * 199 + "1" + "]" * 199), with_extra('{"a":' * 200_000 + "1" + "}" * 200_000)),
        (with_extra("9" * 20_000), with_extra("9" * 20_001)),
        (TEXT.encode().ljust(16 << 20), TEXT.encode().ljust((16 << 20) + 1)),
    ],
    ids=["depth", "great depth", "digits", "size"],
)
def test_the_limits_are_exact(tmp_path, within, past):
    assert isinstance(load_bytes(tmp_path, within), Record)
    assert only_finding(load_bytes(tmp_path, past)).code == "too-large"


def test_a_folder_gives_its_records_in_order_and_skips_the_rest(tmp_path):
    wanted = ["a/deep/er.json", "b.JSON", "c é.json"]
    for name in [*wanted, ".git/x.json", ".DS_Store", "._FA-1.json", "__MACOSX/b.json", "README.md"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(TEXT, "utf-8")
    os.mkfifo(tmp_path / "pipe.json")
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "itself.json").symlink_to("itself.json")
    assert [entry.origin.path for entry in failuremap.load(tmp_path)] == [
        f"{tmp_path}/{name}" for name in wanted
    ]


def test_a_named_file_is_read_whatever_its_ending_and_only_once(tmp_path):
    for name in ("a.json", ".notes.txt"):
        (tmp_path / name).write_text(TEXT, "utf-8")
    entries = failuremap.load(tmp_path / ".notes.txt", tmp_path, f"{tmp_path}/./a.json")
    assert [os.path.basename(entry.origin.path) for entry in entries] == [".notes.txt", "a.json"]


def test_a_link_that_leads_nowhere_is_reported_and_the_batch_goes_on(tmp_path):
    (tmp_path / "a.json").symlink_to("gone.json")
    (tmp_path / "b.json").write_text(TEXT, "utf-8")
    lost, kept = failuremap.load(tmp_path)
    assert only_finding(lost).message == "cannot be read: no such file or directory"
    assert kept.id == "FA-99646"


def test_a_schema_error_names_its_line_pointer_and_cause(tmp_path):
    finding = only_finding(load_bytes(tmp_path, TEXT.replace('"exit_code": 1', '"exit_code": "one"', 1)))
    assert (finding.code, finding.stage) == ("schema", "attempt")
    assert (finding.pointer, finding.message) == (
        "/verification/attempt/exit_code",
        "expected an integer, found 'one'",
    )
    assert finding.line == line_of(tmp_path / "case.json", '"one"')


def test_a_record_has_at_most_sixteen_stages(tmp_path):
    record = published()
    record["implementations"] |= dict.fromkeys(map(str, range(14)), record["implementations"]["broken"])
    assert isinstance(load_bytes(tmp_path, json.dumps(record)), Record)
    record["implementations"]["one more"] = record["implementations"]["broken"]
    assert only_finding(load_bytes(tmp_path, json.dumps(record))).code == "too-large"
