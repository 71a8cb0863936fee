"""`fmap rerecord` and `--python recorded`."""

import gzip
import json
import sys
import zipfile

import pytest

from tests.support import pythons
from tests.support.records import published, recorded, script
from tests.support.running import codes, fmap, report

OWN = "{}.{}".format(*sys.version_info)


def under_39(check, name="FT-1"):
    record = recorded(script(f"import sys\n{check}"), python=pythons.python("3.9"), id=name)
    return record | {"provenance": {"python": "3.9.18"}}


@pytest.fixture(scope="module")
def dated():
    return under_39("check('version', sys.version_info[1], -1)")


def test_rerecord_gives_what_unpack_and_pack_would(tmp_path, dated):
    (path := tmp_path / "a.json").write_text(json.dumps(dated, indent=2) + "\n")
    fmap("unpack", path, tmp_path / "case")
    packed = json.loads(fmap("pack", tmp_path / "case", "-o", "-").stdout)
    done = fmap("rerecord", path)
    assert (done.returncode, json.loads(path.read_text())) == (0, packed)
    assert f"+ FAIL 'version' gives {sys.version_info[1]}" in done.stdout
    assert path.read_text() == json.dumps(json.loads(path.read_text()), indent=2) + "\n"


def test_in_a_file_of_many_only_what_may_change_does(tmp_path, dated):
    turned = under_39("check('old', sys.version_info[1], 9)", "FT-2")
    tampered = dated | {"id": "FT-3", "digest_scheme": "fmap-1"}
    lines = [json.dumps(record).encode() for record in (published(), dated, turned, tampered)] + [b"\xff"]
    (path := tmp_path / "all.jsonl.gz").write_bytes(gzip.compress(b"\r\n".join(lines)))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("b.json", json.dumps(dated | {"id": "FT-4"}))
    done = fmap("rerecord", tmp_path)
    now = gzip.decompress(path.read_bytes()).split(b"\r\n")
    assert [old == new for old, new in zip(lines, now, strict=True)] == [True, False, True, True, True]
    assert (done.returncode, json.loads(now[1])["digest_scheme"]) == (1, "fmap-1")
    for words in (
        "from passing to failing",
        "case-digest",
        "a zip",
        "1 recorded again, 1 unchanged, 4 refused",
    ):
        assert words in done.stdout
    assert fmap("rerecord", "-").returncode == 2


def test_each_record_runs_under_the_python_that_it_names(tmp_path, dated):
    for folder in ("bin", "shims"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/python3.9").symlink_to(pythons.python("3.9"))
    for name, text in {"shims/python3.9": "exit 127", "python3.10": f": > {tmp_path}/ran"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    others = [
        published() | {"id": f"FA-{n}", "provenance": {"python": version}}
        for n, version in enumerate(["3.10.1", "../python3.10", "3.8", "3.9/../../python3.10"])
    ]
    (tmp_path / "all.json").write_text(json.dumps([dated, *others, dated]))
    options = {"cwd": tmp_path, "env": {"PATH": f".:{tmp_path}/shims:{tmp_path}/bin"}}
    rows = report("all.json", "--python", "recorded", **options)[1]["records"]
    assert [row["python"].rpartition(".")[0] for row in rows] == ["3.9", OWN, OWN, OWN, "3.9", "3.9"]
    assert [codes(row) for row in rows] == [set()] * 5 + [{"duplicate-id"}]
    assert not (tmp_path / "ran").exists()
    fmap("verify", "all.json", "--python", "python3.10", **options)
    assert (tmp_path / "ran").exists()
    assert "name one interpreter" in fmap("try", "FA-99646", "x.py", "--python", "recorded").stderr
