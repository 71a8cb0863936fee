"""`fmap rerecord` and `--python recorded`."""

import gzip
import json
import sys
import zipfile

import pytest

from tests.support import pythons
from tests.support.records import numbered, published, recorded, save, script
from tests.support.running import codes, fmap, report
from tests.support.site import forged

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


def rerecorded(tmp_path, records, **options):
    """The finished command, and whether it rewrote each record."""
    files = sorted(save(tmp_path, *numbered(records)).iterdir())
    before = [file.read_bytes() for file in files]
    done = fmap("rerecord", *files, cwd=tmp_path, **options)
    return done, [file.read_bytes() != old for file, old in zip(files, before, strict=True)]


def forgery_of(record):
    return forged(json.loads(json.dumps(record)), actual=7)


def test_a_difference_that_no_new_python_explains_is_refused(tmp_path):
    forgery = forgery_of(recorded(script()))
    named = [forgery | {"provenance": {"python": version}} for version in (OWN, f"{OWN}.999", "any")]
    done, rewritten = rerecorded(tmp_path, [*named, forgery])
    assert (done.returncode, rewritten) == (1, [False] * 4)
    assert [done.stdout.count(words) for words in (f"under Python {OWN},", "names no version")] == [2, 2]


def test_the_old_recording_must_hold_under_the_python_that_it_names(tmp_path, dated):
    worded = under_39("check('version', [f'it is {sys.version_info[1]}', 1 + sys.hexversion / 1e20], -1)")
    records = [dated, forgery_of(dated), worded]
    without = {"PATH": str(tmp_path), "PYENV_ROOT": str(tmp_path)}
    done, rewritten = rerecorded(tmp_path, records, env=without)
    assert (rewritten, "FT-2: no python3.9 was found" in done.stderr) == ([False, False, True], True)
    (tmp_path / "versions/3.9.1/bin").mkdir(parents=True)
    (tmp_path / "versions/3.9.1/bin/python3.9").symlink_to(pythons.python("3.9"))
    done, rewritten = rerecorded(tmp_path, records, env=without)
    assert (done.returncode, rewritten, done.stderr) == (1, [True, False, True], "")
    assert "it differs under Python 3.9" in done.stdout


@pytest.mark.slow
def test_only_wording_is_recorded_again(tmp_path):
    gone = "No module named 'parser'"
    refused = [
        (4, "raises ModuleNotFoundError"),
        ("abc", "ModuleNotFoundError"),
        ("abc", gone),
        ("abc", "raises Custom"),
        ("abc", "does not finish"),
        ("ValueError('x')", "abc"),
        ("raises IndexError", "raises ModuleNotFoundError"),
        (4, "any message"),
        ([1, 2], None),
        (["ok", "abc"], ["error", "boom"]),
        ({"value": "abc"}, {"failure": "boom"}),
    ]
    allowed = [("raises TypeError: one way", "raises TypeError: another way"), ([0.30000000000000004], [0.3])]
    is_old = "sys.version_info < (3, 10)"
    checks = [f"check('c', {old!r} if {is_old} else {new!r}, -1)" for old, new in refused + allowed]
    checks.append(f"if not {is_old}: import atexit; atexit.register(__import__, 'parser')")
    done, rewritten = rerecorded(tmp_path, list(map(under_39, checks)))
    assert rewritten == [False] * len(refused) + [True] * len(allowed) + [False]
    assert (done.returncode, done.stdout.count("  outcome  ")) == (1, 2 * rewritten.count(False))


def test_an_off_by_one_that_has_become_a_missing_module_is_refused(tmp_path):
    body = "def solve(n):\n    import parser\n    return n + 1\ntry: got = solve(1)\n"
    record = under_39(body + "except Exception as error: got = type(error).__name__\ncheck('one', got, 1)")
    done, rewritten = rerecorded(tmp_path, [record])
    assert (done.returncode, rewritten) == (1, [False])
    assert "gave 2, and now 'ModuleNotFoundError'" in " ".join(done.stdout.split())


@pytest.mark.slow
def test_rerecord_takes_repeat_from_the_settings(tmp_path):
    late = "import os\ncheck('version', [sys.version_info[1], os.environ['PYTHONHASHSEED'] == '5'], -1)"
    record = under_39(late)
    assert rerecorded(tmp_path, [record])[1] == [True]
    (tmp_path / "fmap.toml").write_text("repeat = 6")
    done, rewritten = rerecorded(tmp_path, [record])
    assert (done.returncode, rewritten, "flaky" in done.stdout) == (1, [False], True)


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
