"""Files of many records, archives and standard input."""

import bz2
import gzip
import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

import failuremap
from failuremap import Record
from tests.support import pythons
from tests.support.records import PUBLISHED, ROOT, line_of, numbered, published
from tests.support.running import codes, fmap, report, start_fmap

THREE = numbered([published()] * 3)
IDS = ["FT-0", "FT-1", "FT-2"]
LINES = [json.dumps(record) for record in THREE]
LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "lines with blanks": "\r\n\r\n" + "\r\n \t\r\n".join(LINES),
    "array": json.dumps(THREE),
    "indented array": json.dumps(THREE, indent="\t"),
    "array, a record a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "end to end": "".join(LINES),
    "joined files": f"{LINES[0]}{LINES[1]}\n\ufeff{json.dumps(THREE[2], indent=0)}",
    "indented, one after another": "\n".join(json.dumps(record, indent=2) for record in THREE),
}


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def outline(path):
    """The id of each record, and the first message of whatever else there is."""
    return [e.id if isinstance(e, Record) else e.findings[0].message for e in failuremap.load(path)]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_layout_reads_the_same_in_any_encoding_packing_and_name(tmp_path, layout, encoding):
    content = LAYOUTS[layout].encode(encoding)
    for packed in (content, gzip.compress(content), zipped({"all.json": content})):
        for name in ("all.json", "all.txt", "all.jsonl"):
            entries = list(failuremap.load(written(tmp_path, name, packed)))
            assert [(entry.data, entry.origin.index) for entry in entries] == list(
                zip(THREE, range(3), strict=True)
            )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_finding_is_on_its_line_of_the_file(tmp_path, layout):
    path = written(tmp_path, "all.json", LAYOUTS[layout].replace('"FT-2"', '"ft-2"'))
    *_, last = failuremap.load(path)
    assert (last.findings[0].pointer, last.findings[0].line) == ("/id", line_of(path, "ft-2"))


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_lone_record_has_no_index_whatever_its_size(tmp_path, padding):
    record = published() | {"note": 'a "implementations" }\n{' + "\\" * padding}
    (entry,) = failuremap.load(written(tmp_path, "one", json.dumps(record, indent=0)))
    assert (entry.data, entry.origin.index, entry.origin.line) == (record, None, 1)


def test_json_lines_split_on_line_feeds_alone(tmp_path):
    record = published() | {"title": "a\u2028b\u2029c\x85d"}
    line = json.dumps(record, ensure_ascii=False).replace(", ", ",\r", 1)
    assert [entry.data for entry in failuremap.load(written(tmp_path, "a.jsonl", f"{line}\n" * 2))] == [
        record
    ] * 2


@pytest.mark.parametrize("name", ["all.jsonl", "all.NDJSON", "all"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "bad",
    [LINES[1][:5000].encode(), b'{"id": ', b"{", b"not json", b"[1, 2", b"[[1,", b"[[[", b'{"a": "\xe9"}'],
)
def test_a_bad_line_is_named_and_the_rest_go_on(tmp_path, name, place, bad):
    lines = [LINES[0].encode(), LINES[2].encode()]
    lines.insert(place, bad)
    entries = list(failuremap.load(written(tmp_path, name, b"\n".join(lines))))
    (finding,) = entries.pop(place).findings
    assert (finding.code, finding.line) == ("unreadable", place + 1)
    assert [entry.id for entry in entries] == ["FT-0", "FT-2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[A,B,]", ["FT-0", "FT-1", "trailing comma"]),
        ("[A B]", ["FT-0", "comma is missing", "FT-1"]),
        ("[A,,B]", ["FT-0", "no record before it", "FT-1"]),
        ("[A,B", ["FT-0", "FT-1", "cut off"]),
        ('[A,{"id": "FT', ["FT-0", "cut off"]),
        ('[A,null,"a, b]",[1],B]', ["FT-0", "found None", "found 'a, b]'", "found [1]", "FT-1"]),
        ('[{"a": 1,},B]', ["trailing comma", "FT-1"]),
        ('[{\n"a": "x,\n"b": 1\n},B]', ["raw line break", "FT-1"]),
        ("[A,\n<<<<<<< HEAD\nB\n]", ["FT-0", "merge conflict", "FT-1"]),
        ('[\n {"a": [1,\n A,\n B\n]', ["line 2, column", "FT-0", "FT-1"]),
        ('[\n {"a": 1\n A\n]', ["line 2, column", "FT-0"]),
        ('[{"a": [1,A,B]', ["line 1, column 2 lacks a closing bracket or quote; the rest"]),
        ("A\n[1, 2]\n[]\nB\nx\ny", ["FT-0", "found [1, 2]", "found []", "FT-1", "line 5", "line 6"]),
        ("A" + "\n" * 5_000_000 + "B", ["FT-0", "FT-1"]),
        ("[A] oops", ["FT-0", "column"]),
        ("[A][B]", ["FT-0", "FT-1"]),
        ("<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> theirs\n", ["merge conflict"]),
        ("A oops", ["more text follows"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_damage_between_records_is_named_and_loses_none(tmp_path, text, expected):
    content = text.replace("HEAD", "ours").translate({ord("A"): LINES[0], ord("B"): LINES[1]})
    found = outline(written(tmp_path, "all.json", content))
    assert len(found) == len(expected) and all(map(str.__contains__, found, expected)), found


def test_a_cut_record_early_in_a_large_array_spoils_only_itself(tmp_path):
    padded = json.dumps(THREE[1] | {"note": "x" * (1 << 20)})
    found = outline(written(tmp_path, "a.json", '[\n{"cut": [\n' + ",\n".join([padded] * 20) + "\n]"))
    assert "cut off" in found[0] and found[1:] == ["FT-1"] * 20


def test_a_column_counts_from_the_start_of_the_line(tmp_path):
    text = '[{"é": "é"}, {"a": 1 "b": 2, "c": 3}]'
    column = text.index('"b"') + 1
    assert f"line 1, column {column}:" in outline(written(tmp_path, "a.json", text))[1]


def test_a_zip_is_read_in_place_and_its_clutter_is_skipped(tmp_path):
    clutter = ["__MACOSX/._a.json", "__MACOSX\\a.json", ".git/x.json", "d/.DS_Store", "README.md", "d/"]
    members = {
        "../up.json": LINES[0],
        "./d/b.JSONL": LINES[1],
        "d\\c.json.gz": gzip.compress(LINES[2].encode()),
    }
    (folder := tmp_path / "in").mkdir()
    written(folder, "all.zip", zipped(dict.fromkeys(clutter, "x") | members))
    status, result = report(folder)
    assert [(row["id"], row["member"]) for row in result["records"]] == list(zip(IDS, members, strict=True))
    assert (status, os.listdir(tmp_path), os.listdir(folder)) == (0, ["in"], ["all.zip"])


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo("a.json")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


ONE, TWO = LINES[0].encode(), {"a.json": LINES[0], "b.json": LINES[1]}
STORED = zipped(TWO, zipfile.ZIP_STORED)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (gzip.compress(ONE)[:-20], ["cut off"]),
        (gzip.compress(LAYOUTS["lines"].encode())[:-20], ["FT-0", "FT-1", "cut off"]),
        (flipped(gzip.compress(ONE), -6), ["CRC check failed"]),
        (gzip.compress(gzip.compress(ONE)), ["gzip data within"]),
        (STORED[:-40], ["index is missing"]),
        (flipped(STORED, 5000), ["Bad CRC", "FT-1"]),
        (flipped(STORED, STORED.index(b"PK\x01\x02") + 8), ["encrypted", "FT-1"]),
        (zipped(TWO, zipfile.ZIP_BZIP2), ["repack", "repack"]),
        (zipped({"in.zip": STORED}), ["zip inside a zip"]),
        (tarred(ONE), ["tar archive"]),
        (bz2.compress(ONE), ["bzip2"]),
        (LAYOUTS["lines"].encode("utf-16")[:-101], ["FT-0", "FT-1", "not UTF-16"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_damaged_or_foreign_archive_is_named(tmp_path, content, expected):
    found = outline(written(tmp_path, "packed", content))
    assert len(found) == len(expected) and all(map(str.__contains__, found, expected)), found


def test_a_folder_gives_every_kind_of_file(tmp_path):
    wanted = ["a.gz", "b.json.GZ", "c.jsonl", "d.jsonl.gz", "e.ndjson"]
    for name in [*wanted, "notes.txt.gz", "code.tar.gz"]:
        written(tmp_path, name, gzip.compress(ONE))
    assert [os.path.basename(entry.origin.path) for entry in failuremap.load(tmp_path)] == wanted


@pytest.mark.parametrize("content", ["[]", zipped({}), zipped({"README": "x"})])
def test_a_file_with_no_records_in_it_exits_2(tmp_path, content):
    assert fmap("verify", written(tmp_path, "none", content)).returncode == 2


@pytest.mark.parametrize(
    ("text", "places"),
    [(json.dumps(THREE[0], indent=2), [(None, 1)]), (LAYOUTS["lines"], [(0, 1), (1, 2), (2, 3)])],
    ids=["one record", "lines"],
)
def test_standard_input(text, places):
    status, result = report("-", input=text)
    assert status == 0
    assert [(row["path"], row["index"], row["line"]) for row in result["records"]] == [
        ("-", *p) for p in places
    ]


def test_standard_input_is_judged_before_it_ends():
    with start_fmap("verify", "-", "--format", "jsonl", "-j", "1", stdin=subprocess.PIPE) as process:
        process.stdin.writelines(json.dumps(record) + "\n" for record in numbered([published()] * 100))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["status"] == "verified"
        process.stdin.close()
        assert len(process.stdout.readlines()) == 99


def test_a_piped_zip_is_refused_with_the_remedy():
    (row,) = report("-", input=zipped({"a.json": "{}"}, zipfile.ZIP_STORED)[:30].decode("latin-1"))[1][
        "records"
    ]
    assert codes(row) == {"unreadable"} and "name the file" in row["findings"][0]["message"]


@pytest.mark.parametrize(
    "arguments", [["."], ["-S", "--tab", "."], ["-c", "."], ["-a", "."], ["-s", "."]], ids=str
)
def test_what_jq_writes_verifies(tmp_path, arguments):
    files = [ROOT / f"records/{name}.json" for name in PUBLISHED]
    path = written(tmp_path, "out.json", subprocess.check_output([pythons.program("jq"), *arguments, *files]))
    assert report(path, "--strict")[1]["summary"]["verified"] == 2


def test_what_powershell_writes_verifies(tmp_path):
    """`ConvertTo-Json > file` in Windows PowerShell: UTF-16, CRLF, two spaces after a colon, more escapes."""
    text = json.dumps(published(), indent=4, separators=(",", ":  "), ensure_ascii=False)
    text = text.translate({ord(c): f"\\u{ord(c):04x}" for c in "<>&'"}).replace("\n", "\r\n") + "\r\n"
    assert report(written(tmp_path, "FA-1.JSON", text.encode("utf-16")), "--strict")[0] == 0


def test_show_and_list_read_archives(tmp_path):
    shutil.move(written(tmp_path, "x", zipped({"d/all.jsonl": LAYOUTS["lines"]})), tmp_path / "all.zip")
    shown = fmap("show", "FT-2", "--records", tmp_path, "--format", "json").stdout
    listed = json.loads(fmap("list", tmp_path, "--format", "json").stdout)
    assert json.loads(shown) == THREE[2]
    assert [(row["member"], row["index"]) for row in listed] == [("d/all.jsonl", index) for index in range(3)]
