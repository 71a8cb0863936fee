"""A machine or an interpreter that leaves a script too little room is never the record's failure."""

import json
import subprocess

import pytest

import failuremap
from tests.support import pythons
from tests.support.records import misbehaving, numbered, published, recorded, save, script
from tests.support.repairs import RIGHT, case
from tests.support.running import codes, fmap, report

WRITES = {
    "a file": "with open('big', 'wb') as file: file.write(bytes(4 << 20))",
    "a file that it removes": "with tempfile.NamedTemporaryFile() as file: file.write(bytes(4 << 20))",
    "a file with no name": "with tempfile.TemporaryFile(dir='.') as file: file.write(bytes(4 << 20))",
}


def catching(write):
    return recorded(script(f"import tempfile\ntry:\n    {write}\nexcept OSError: check('written', 0, 1)"))


@pytest.fixture
def on_a_small_disk(scratch_root):
    mount = f'mount -t tmpfs -o size=2m small {scratch_root} && exec "$@"'
    prefix = [pythons.program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pythons.lacking("a mount namespace")
    return prefix


@pytest.mark.slow
def test_a_full_disk_is_an_error_and_is_not_cached_though_the_script_catches_it(tmp_path, on_a_small_disk):
    forged = misbehaving("print('not recorded')")
    corpus = save(tmp_path, *numbered([*map(catching, WRITES.values()), published(), forged]))
    words = [corpus, "--cache", tmp_path / "cache", "-j", 1]
    rows = report(*words, prefix=on_a_small_disk)[1]["records"]
    assert [row["status"] for row in rows] == ["error"] * 3 + ["verified", "failed"]
    assert "TMPDIR" in rows[0]["findings"][0]["message"]
    assert [row["status"] for row in report(*words)[1]["records"]] == ["verified"] * 4 + ["failed"]


def test_a_repair_that_finds_room_on_a_small_disk_passes(tmp_path, on_a_small_disk):
    (tmp_path / "fix.py").write_text("open('note', 'w').write('small')\n" + RIGHT["FA-99646"])
    assert fmap("try", "FA-99646", tmp_path / "fix.py", prefix=on_a_small_disk).returncode == 0


def tried(tmp_path, record, repair, prefix=()):
    (tmp_path / "fix.py").write_text(repair)
    words = [record["id"], tmp_path / "fix.py", "--records", save(tmp_path, record), "--format", "json"]
    return json.loads(fmap("try", *words, prefix=prefix).stdout)


@pytest.mark.slow
def test_a_repair_that_runs_out_of_disk_is_told_so_and_is_not_called_wrong(tmp_path, on_a_small_disk):
    repair = f"{WRITES['a file']}\n{RIGHT['FA-99646']}"
    assert tried(tmp_path, published(), repair)["passed"]
    grade = tried(tmp_path, published(), repair, on_a_small_disk)
    assert grade["failure"] == "crash" and "TMPDIR" in grade["reason"]


@pytest.mark.slow
def test_a_variant_that_finds_no_room_on_the_disk_is_not_dropped(tmp_path, on_a_small_disk):
    checks = f"""
        try:
            if N == 2:
                {WRITES["a file"]}
        except OSError: check('written', 0, 1)
        check('twice', solve(N), 2 * N)
    """
    record = case("FT-1", checks, fixed="def solve(n): return 2 * n")
    wrong_only_there = "def solve(n): return 0 if n == 2 else 2 * n"
    assert tried(tmp_path, record, wrong_only_there)["failure"] == "wrong"
    grade = tried(tmp_path, record, wrong_only_there, on_a_small_disk)
    assert grade["status"] == "error" and "TMPDIR" in grade["reason"]


def test_a_free_threaded_python_has_room_unless_the_limit_is_too_low_for_it(tmp_path):
    python = pythons.python("3.14t")
    corpus = save(tmp_path, recorded(script("held = [bytes(size) for size in range(12_000)]")))
    assert failuremap.verify(corpus, python=python).records[0].findings == ()
    (row,) = failuremap.verify(corpus, python=python, memory=48 << 20).records
    assert (row.status, codes(row)) == ("error", {"sandbox"})
    assert "raise --memory" in row.findings[0].message
    assert codes(failuremap.verify(corpus, memory=48 << 20).records[0]) == {"memory"}


@pytest.mark.slow
def test_the_room_that_a_free_threaded_python_takes_for_threads_fails_no_record(tmp_path):
    body = """
        import threading, time
        for _ in range(40):
            threading.Thread(target=lambda: ([1], time.sleep(60)), daemon=True).start()
            time.sleep(0.005)
    """
    corpus = save(tmp_path, recorded(script(body)))
    options = {"python": pythons.python("3.14t"), "timeout": 2}
    assert failuremap.verify(corpus, **options).records[0].status == "error"
    assert failuremap.verify(corpus, memory=4 << 30, **options).records[0].status == "verified"
