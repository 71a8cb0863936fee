"""Input far past the limits is refused in little memory, and the next record is still judged."""

import gzip
import json
import resource
import subprocess
import zipfile

import pytest

import failuremap
from tests.support.records import published
from tests.support.running import codes, start_fmap

GOOD = json.dumps(published()).encode()
HUGE = [b'{"id": "FA-1", "padding": "', *[b"A" * 1_000_000] * 400, b'"}']
DEEP = [b'{"id": "FA-1", "deep": ', b"[" * 200_000, b"]" * 200_000, b"}"]


def as_files(folder, parts):
    with open(folder / "a.json", "wb") as file:
        file.writelines(parts)
    (folder / "b.json").write_bytes(GOOD)


def as_gzipped_lines(folder, parts):
    with gzip.open(folder / "all.jsonl.gz", "wb", compresslevel=1) as file:
        file.writelines([*parts, b"\n", GOOD])


def as_an_array_in_a_zip(folder, parts):
    with (
        zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("all.json", "w") as file,
    ):
        file.writelines([b"[", *parts, b",", GOOD, b"]"])


@pytest.mark.slow
@pytest.mark.parametrize("parts", [HUGE, DEEP], ids=["400 MB", "200,000 levels"])
@pytest.mark.parametrize("write", [as_files, as_gzipped_lines, as_an_array_in_a_zip, None])
def test_too_large(tmp_path, write, parts):
    if write:
        write(tmp_path, parts)
    with start_fmap(
        *("verify", tmp_path if write else "-", "--format", "jsonl"),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    ) as process:
        process.stdin.buffer.writelines([] if write else [*parts, b"\n", GOOD])
        process.stdin.close()
        peak = peak_while_it_runs(process)
        rows = list(map(json.loads, process.stdout))
    for file in tmp_path.iterdir():
        file.unlink()
    assert [(row["status"], codes(row)) for row in rows] == [("failed", {"too-large"}), ("verified", set())]
    assert 0 < peak < 300 << 20


@pytest.mark.slow
def test_tiny_values_are_too_large_or_fit_in_little_memory(tmp_path):
    for name, values in {"a": b"[]," * 5_000_000, "b": b'{"a":0.1},' * 290_000 + b"0.1," * 1_700_000}.items():
        record = json.dumps(published() | {"checks": 99}).encode()
        (tmp_path / f"{name}.json").write_bytes(record[:-1] + b', "x": [%s0]}' % values)
    with start_fmap("verify", tmp_path, "--format", "jsonl") as process:
        peak = peak_while_it_runs(process)
        assert [codes(json.loads(row)) for row in process.stdout] == [{"too-large"}, {"inconsistent"}]
    assert 0 < peak < 300 << 20


def peak_while_it_runs(process):
    """`ru_maxrss` would start from the size of the test's own process."""
    peak = 0
    while True:
        with open(f"/proc/{process.pid}/status") as status:
            peak = max([peak, *(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))])
        try:
            process.wait(0.01)
            return peak
        except subprocess.TimeoutExpired:
            continue


@pytest.mark.parametrize(
    "content", [b"[" + b"0," * 100_000 + b"0]", b"a log line\n" * 100_000], ids=["array", "lines"]
)
def test_a_file_that_holds_something_else_is_soon_given_up(tmp_path, content):
    (tmp_path / ("a.json" if content[0] == ord("[") else "a.jsonl")).write_bytes(content)
    *strays, last = failuremap.load(tmp_path)
    assert (len(strays), "the rest of the file was not read" in last.findings[0].message) == (1000, True)


def test_endless_input_is_given_up(monkeypatch):
    monkeypatch.setattr("failuremap.corpus.splitting._SEEKING_SECONDS", 0.1)
    (entry,) = failuremap.load("/dev/zero")
    assert entry.findings[0].code == "too-large"
