import json
import marshal
import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import failuremap
from failuremap.pools.cache import Store, plain_work
from failuremap.sandbox.jobs import Ending, Execution, GuestProgram, Job, Pair, Replay
from failuremap.sandbox.options import Runner
from tests.support import pythons
from tests.support.records import ROOT, misbehaving, published, save
from tests.support.running import codes, fmap, report, start_fmap, watched

FILE = "executions-1.sqlite3"


def distinct(count):
    records = [misbehaving(f"SERIAL = {serial}") for serial in range(count)]
    return [record | {"id": f"FT-{serial}"} for serial, record in enumerate(records)]


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new/cache"


def verdicts(corpus, cache, **options):
    return [(codes(row), row.cached) for row in failuremap.verify(corpus, cache=cache, **options).records]


def test_a_second_run_starts_no_script(tmp_path, cache):
    corpus = save(tmp_path, *distinct(3))
    (cold, started), (warm, started_again) = (
        watched("subprocess.Popen", "verify", corpus, "--cache", cache, "--format", "json") for _ in range(2)
    )
    assert (
        any("supervisor" in line for line in started),
        any("supervisor" in line for line in started_again),
    ) == (True, False)
    cold, warm = json.loads(cold.stdout), json.loads(warm.stdout)
    assert [row | {"cached": True} for row in cold["records"]] == warm["records"] != cold["records"]
    assert "3 cached" in fmap("verify", corpus, "--cache", cache).stdout


def test_an_edited_recording_or_source_is_still_caught(tmp_path, cache):
    records = distinct(3)
    assert verdicts(save(tmp_path, *records), cache) == [(set(), False)] * 3
    records[0]["verification"]["broken"]["stdout"] += " "
    records[1] = misbehaving("print('more')")
    corpus = save(tmp_path, *records)
    assert verdicts(corpus, cache) == [({"stdout"}, False), ({"stdout"}, False), (set(), True)]
    assert verdicts(corpus, cache) == [({"stdout"}, True), ({"stdout"}, True), (set(), True)]


@pytest.mark.parametrize("body", ["import time; time.sleep(60)", "import os; os.abort()", "bytes(1 << 31)"])
def test_only_a_run_that_exited_is_kept(tmp_path, cache, body):
    corpus = save(tmp_path, misbehaving(body))
    assert [verdicts(corpus, cache, timeout=0.5)[0][1] for _ in range(2)] == [False, False]


@pytest.mark.slow
def test_the_key_covers_what_a_run_depends_on(tmp_path, cache):
    def is_cached(*arguments, **options):
        return report(corpus, "--cache", cache, *arguments, **options)[1]["records"][0]["cached"]

    corpus = save(tmp_path, published())
    shutil.copytree(ROOT / "failuremap", tmp_path / "other/failuremap")
    shutil.copytree(ROOT / "schemas", tmp_path / "other/schemas")
    another_copy = {"PYTHONPATH": str(tmp_path / "other")}
    assert [is_cached(), is_cached("-j", "1", "--strict", "--timeout", "10", env=another_copy)] == [
        False,
        True,
    ]
    for name in ("sandbox/server/child.py", "guest/__init__.py"):
        with open(tmp_path / "other/failuremap" / name, "a") as file:
            file.write("# another version\n")
        assert not is_cached(env=another_copy)
    assert not is_cached("--runner", "spawn")
    assert not is_cached("--timeout", "9")
    assert not is_cached("--memory", "900M")
    assert not is_cached(prefix=["prlimit", "--fsize=9999999"])
    assert not is_cached("--python", pythons.python("3.9"))
    assert not is_cached("--allow-unconfined", env={"FMAP_LANDLOCK_ABI": "0"})


def test_all_of_a_job_is_in_its_key():
    guest = GuestProgram("module:Class", True, True, True, "source")
    job = Job(b"source", Runner.SPAWN, 1, guest, 2, b"companion", ("payload", {"of": [1]}))

    def others(item):
        """For each field, the item with another value there."""
        return [replace(item, **{field.name: None}) for field in fields(item)]

    jobs = [job, *others(job), *(replace(job, guest=other) for other in others(guest))]
    rounds = [(), (((b"sent",), (b"awaited",)),), (((b"sent", b"awaited"), ()),)]
    works = [*jobs, Pair(job, Job(b"")), Pair(Job(b""), job), *(Replay(job, own) for own in rounds)]
    assert len({marshal.dumps(plain_work(work), 2) for work in works}) == len(works)


def test_repeat_neither_reads_nor_writes_and_the_gate_takes_no_cache(tmp_path, cache):
    corpus = save(tmp_path, published())
    assert [verdicts(corpus, cache, repeat=repeat)[0][1] for repeat in (2, 1, 2, 1)] == [
        False,
        False,
        False,
        True,
    ]
    assert fmap("gate", "--base", "HEAD", "--cache", cache).returncode == 2


def test_what_was_done_before_a_kill_is_kept(tmp_path, cache):
    corpus = save(tmp_path, *distinct(20), misbehaving("import time; time.sleep(60)"))
    with start_fmap("verify", corpus, "--cache", cache, "--format", "jsonl") as process:
        for _ in range(20):
            process.stdout.readline()
        process.kill()
    assert verdicts(save(tmp_path, *distinct(21)), cache) == [(set(), True)] * 20 + [(set(), False)]


@pytest.mark.slow
def test_processes_share_one_cache(tmp_path, cache):
    corpus = save(tmp_path, *distinct(90))
    processes = [start_fmap("verify", corpus, "--cache", cache, "--shard", f"{n}/3") for n in (1, 2, 3)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 3
    assert verdicts(corpus, cache) == [(set(), True)] * 90


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        b"not a database" * 99,
        "UPDATE executions SET value = (SELECT value FROM executions WHERE rowid = 1) || x'00'",
        "UPDATE executions SET (value, checksum) = (SELECT value, checksum FROM executions WHERE rowid = 1)",
        "UPDATE executions SET value = CAST(x'ff' AS TEXT), checksum = NULL",
        "DROP TABLE executions; CREATE TABLE executions (other)",
    ],
    ids=["file", "value", "swapped", "type", "table"],
)
def test_a_damaged_cache_is_a_miss_and_mends_itself(tmp_path, cache, damage):
    corpus = save(tmp_path, published())
    verdicts(corpus, cache)
    if isinstance(damage, bytes):
        (cache / FILE).write_bytes(damage)
    else:
        with closing(sqlite3.connect(cache / FILE)) as connection:
            connection.executescript(damage)
    assert verdicts(corpus, cache) + verdicts(corpus, cache) == [(set(), False), (set(), True)]


def test_a_cache_that_cannot_be_used_is_named(tmp_path, cache):
    (cache / FILE).mkdir(parents=True)
    done = fmap("verify", "records/FA-99646.json", "--cache", cache)
    assert (done.returncode, done.stderr.count("going on without it")) == (0, 1)
    assert fmap("verify", "records", "--cache", "README.md").returncode == 2


STORED = {bytes([n]) * 32: Execution(Ending.EXITED, n, b"out\xff" * n, b"err" * (n % 2)) for n in range(3)}


def contents(folder):
    with closing(Store(folder, b"a reader")) as store:
        found = {key: store.get(key) for key in STORED}
    return {key: (run.exit_code, run.stdout, run.stderr) for key, run in found.items() if run}


EXPECTED = {key: (run.exit_code, run.stdout, run.stderr) for key, run in STORED.items()}
SAMPLE = (ROOT / "tests/samples/cache-1" / FILE).read_bytes()


def test_the_stored_sample_opens_whole(tmp_path):
    (tmp_path / FILE).write_bytes(SAMPLE)
    assert contents(tmp_path) == EXPECTED


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.sampled_from([place for place, byte in enumerate(SAMPLE) if byte or place < 120]),
    st.integers(0, 255),
    st.booleans(),
)
def test_no_changed_byte_gives_a_wrong_execution(tmp_path_factory, place, byte, cut):
    folder = tmp_path_factory.mktemp("cache")
    (folder / FILE).write_bytes(SAMPLE[:place] + bytes([byte]) + (b"" if cut else SAMPLE[place + 1 :]))
    assert contents(folder).items() <= EXPECTED.items()
