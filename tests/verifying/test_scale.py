"""Shards, flat memory, and finding one record among many."""

import hashlib
import json
import os
import select
import subprocess
import sys
from collections import Counter

import pytest

from failuremap.corpus.loader import Shard, count_records, load_shard
from tests.support.records import numbered, published, save
from tests.support.running import codes, fmap, report, start_fmap, watched


def test_shards_split_a_corpus_evenly_and_by_the_documented_rule(tmp_path):
    path = tmp_path / "all.jsonl"
    path.write_text("".join(json.dumps({"id": f"FT-{number}"}) + "\n" for number in range(400)))
    shards = {n: [entry.id for entry in load_shard([str(path)], Shard(n, 4))] for n in range(1, 5)}
    assert sum(map(len, shards.values())) == 400
    for number, ids in shards.items():
        assert 75 < len(ids) == count_records([str(path)], Shard(number, 4)) < 125
        assert {int(hashlib.sha256(name.encode()).hexdigest(), 16) % 4 + 1 for name in ids} == {number}


def test_shards_together_give_the_whole_report(tmp_path):
    corpus = save(tmp_path, *numbered([published()] * 4) * 2, {"title": "no id"})
    for number in range(6):
        (corpus / f"cut {number}.json").write_text('{"id": "FT-1", "tit')
    rows = [row for n in (1, 2, 3) for row in report(corpus, "--shard", f"{n}/3")[1]["records"]]
    assert sorted(rows, key=lambda row: row["path"]) == report(corpus)[1]["records"]
    assert Counter(code for row in rows for code in codes(row))["duplicate-id"] == 4


def test_an_empty_shard_exits_0_but_an_empty_corpus_does_not():
    results = [report("records/FA-99646.json", "--shard", f"{n}/2") for n in (1, 2)]
    assert sorted((status, result["summary"]["records"]) for status, result in results) == [(0, 0), (0, 1)]
    assert fmap("verify", "docs", "--shard", "1/2").returncode == 2


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1/0", "1", "a/b", ""])
def test_a_bad_shard_exits_2(shard):
    assert fmap("verify", "records", "--shard", shard).returncode == 2


# At the last row nothing is read ahead any more. The resident size would not do: it moves by whole arenas.
KEPT_FROM_FIRST_ROW_TO_LAST = """
import gc, sys, tracemalloc
from failuremap.cli.main import main
from failuremap.verifying.rows import Summary

def including(summary, row, original=Summary.including):
    if summary.records == 0:
        tracemalloc.start()
    if summary.records == 1999:
        gc.collect()
        print(tracemalloc.get_traced_memory()[0], file=sys.stderr)
    return original(summary, row)

Summary.including = including
main()
"""


@pytest.fixture(scope="module")
def warm_archive(tmp_path_factory):
    """Every twentieth record fails. They share two scripts, so the cache has every run."""
    folder = tmp_path_factory.mktemp("archive")
    records = numbered([published() | {"checks": 99}, *[published()] * 19] * 100)
    (folder / "all.json").write_text(json.dumps(records))
    fmap("verify", "records/FA-99646.json", "--cache", folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "json", "jsonl", "junit", "sarif", "github"])
def test_every_format_keeps_under_1_kb_for_each_record(warm_archive, form):
    arguments = ["verify", ".", "--cache", ".", "--format", form]
    command = [sys.executable, "-c", KEPT_FROM_FIRST_ROW_TO_LAST, *arguments]
    done = subprocess.run(command, cwd=warm_archive, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert int(done.stderr) / 2000 < 1000


def test_show_reads_only_the_file_that_is_named_for_the_id(tmp_path):
    def show(name):
        done, opened = watched("open", "show", name, "--records", ".", "--format", "json", cwd=tmp_path)
        return done.returncode, [
            line.split()[0] for line in opened if line.startswith("./") and "FT-" in line
        ]

    (tmp_path / "deep").mkdir()
    (tmp_path / "FT-0.json").write_text(json.dumps(published() | {"id": "FT-0"}))
    (tmp_path / "deep/FT-9999.json").write_text(json.dumps(published() | {"id": "FT-9999"}))
    (tmp_path / "FT-1.json").write_text(json.dumps(published() | {"id": "FU-1"}))
    assert show("FU-1")[0] == 0
    for number in range(2, 2100):
        os.link(tmp_path / "FT-0.json", tmp_path / f"FT-{number}.json")
    assert [show(name) for name in ("FT-0", "FT-9999", "FA-86501", "FT-7777")] == [
        (0, ["./FT-0.json"]),
        (0, ["./deep/FT-9999.json"]),
        (0, []),
        (2, []),
    ]


@pytest.mark.parametrize(("form", "count"), [("text", 250), ("json", 100)])
def test_list_prints_before_its_input_ends(form, count):
    with start_fmap("list", "-", "--format", form, stdin=subprocess.PIPE) as process:
        process.stdin.writelines(json.dumps(record) + "\n" for record in numbered([published()] * count))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 30)[0]
        assert "FT-0" in process.communicate()[0]
