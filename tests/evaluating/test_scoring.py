"""`try` and `score`."""

import json
from itertools import combinations

import pytest

from failuremap.evaluating.estimates import clustered_error, pass_at
from tests.support.records import ROOT, published, save
from tests.support.repairs import RIGHT, case
from tests.support.running import fmap, strict_json, watched

GOOD = RIGHT["FA-99646"]
OVERFIT = "    return [x - (base if base < 3 else 0) for x in span]"


def tried(tmp_path, code, *arguments, task="FA-99646"):
    (tmp_path / "repair.py").write_bytes(code if isinstance(code, bytes) else code.encode())
    return fmap("try", task, tmp_path / "repair.py", *arguments)


def test_try_shows_what_was_mended_and_broken(tmp_path):
    code = "    assert base >= 0\n    return [] if base == 0 else [max(0, x - base) for x in span]"
    done = tried(tmp_path, code)
    assert ["zero", "base", "[0,", "3]", "[0,", "3]", "[0,", "3]", "[]", "broke"] in map(
        str.split, done.stdout.splitlines()
    )
    result = strict_json(tried(tmp_path, code, "--format", "json").stdout)
    assert [item["change"] for item in result["checks"]] == [
        "mended",
        "still fails",
        "broke",
        "mended",
        "mended",
        "not reached",
    ]
    assert (done.returncode, result["passed"], "AssertionError" in result["reason"]) == (1, False, True)


def test_try_exits_0_only_if_every_variant_passes(tmp_path):
    assert tried(tmp_path, GOOD.replace("\n", "\r\n").encode("utf-16")).returncode == 0
    done = tried(tmp_path, OVERFIT, "--format", "json")
    assert (done.returncode, [item["passed"] for item in json.loads(done.stdout)["variants"]]) == (
        1,
        [True] * 2 + [False] * 3,
    )
    ungradable = save(tmp_path, case("FT-1", "check('views', solve(memoryview(bytes([N]))), N)"))
    assert tried(tmp_path, "return values[0][0]", task=ungradable).returncode == 3
    assert "trusted" in tried(tmp_path, "return values[0][0]", "--trust-repairs", task=ungradable).stdout
    assert fmap("try", "FA-99646", tmp_path / "absent.py").returncode == 2


def test_try_pairs_checks_by_label(tmp_path):
    checks = "if solve() is None: check('says something', 0, 1)\ncheck('two', solve(), 2)"
    done = tried(tmp_path, "return 2", "--format", "json", task=save(tmp_path, case("FT-1", checks)))
    assert [(item["check"], item["change"]) for item in json.loads(done.stdout)["checks"]] == [
        ("says something", "not reached"),
        ("two", "mended"),
    ]


def test_try_shows_prints_and_the_traceback(tmp_path):
    code = "def solve(base, span):\n    print('base is', base, '\\x1b[2J')\n    return half(span)\n\n"
    done = tried(tmp_path, code + "def half(span):\n    return span[9]\n")
    wanted = [
        "base is 1 \\x1b[2J",
        "Line 3, in solve",
        "Line 6, in half",
        "return span[9]",
        "failed (raised)",
    ]
    assert [text for text in wanted if text not in done.stdout] == []


def samples(tmp_path, *rows):
    (tmp_path / "samples.jsonl").write_text(
        "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
    )
    return tmp_path / "samples.jsonl"


def scored_example(tmp_path, *arguments):
    others = [
        published() | {"id": "FT-1"},
        published() | {"id": "FT-2"},
        case("FT-3", "check('a', solve(memoryview(b'')), 1)"),
    ]
    corpus = save(tmp_path, published(), published("FA-11651"), *others)
    path = samples(
        tmp_path,
        {"task_id": "FA-99646", "completion": OVERFIT},
        {"task_id": "FA-11651", "solution": f"```python\n{RIGHT['FA-11651']}```"},
        {"task_id": "FA-99646", "completion": None},
        {"task_id": "FT-3", "completion": "    return 1"},
        {"task_id": "FA-99646", "solution": GOOD},
        {"task_id": "FA-11651", "completion": "    return initial"},
        *[{"task_id": "FT-1", "completion": "    return span"}] * 2,
    )
    return fmap("score", path, "--records", corpus, "-k", "1,2,3", *arguments)


def test_score_reports_samples_in_order_and_names_what_is_in_no_figure(tmp_path):
    done = scored_example(tmp_path, "--format", "json")
    result = strict_json(done.stdout)
    summary = result["summary"]
    assert [(item["passed"], item["passed_variants"]) for item in result["samples"]] == [
        (True, False), (True, True), (False, False), (False, False), (True, True), *[(False, False)] * 3
    ]  # fmt: skip
    assert (done.returncode, summary["pass@1"], summary["pass@2"]) == (
        0,
        pytest.approx(7 / 18),
        pytest.approx(2 / 3),
    )
    assert (summary["pass@3"], summary["pass_variants@1"]) == (None, pytest.approx(5 / 18))
    assert summary["pass@1_stderr"] == pytest.approx(2 / 27)
    assert summary["by_category"]["Game simulation rules"]["pass@1"] == 0.5
    assert (summary["too_few_samples"], summary["unsampled"]) == ({"3": ["FA-11651", "FT-1"]}, ["FT-2"])
    assert [item["task_id"] for item in summary["ungradable"]] == ["FT-3"]
    stored = json.loads((ROOT / "tests/samples/score-1.json").read_bytes())
    assert stored["report_version"] == result["report_version"] and stored["summary"].keys() <= summary.keys()
    assert stored["samples"][0].keys() <= result["samples"][0].keys()
    assert all(old.items() <= new.items() for old, new in zip(stored["tasks"], result["tasks"], strict=True))
    assert (summary["solved@1"], len(summary["on_public_checks"])) == (summary["pass_variants@1"], 3)


def test_samples_keep_their_fields_and_failures_are_counted(tmp_path):
    replies = [GOOD, "    return span", "    return span", "I cannot."]
    rows = (
        {"task_id": "FA-99646", "completion": text, "model": n, "p": float("nan")}
        for n, text in enumerate(replies)
    )
    path = samples(tmp_path, *rows)
    result = strict_json(fmap("score", path, "--format", "json").stdout)
    assert [item["fields"] for item in result["samples"]] == [{"model": n, "p": None} for n in range(4)]
    assert (result["samples"][0]["code"], result["summary"]["failures"]) == (GOOD, {"wrong": 2, "no-code": 1})
    assert "Failures, 3 samples: 2 wrong, 1 no-code" in fmap("score", path).stdout


@pytest.mark.slow
def test_identical_code_runs_once_and_a_cache_holds_every_run(tmp_path):
    def scored(*replies):
        path = samples(tmp_path, *({"task_id": "FA-99646", "solution": reply} for reply in replies))
        done, started = watched(
            "subprocess.Popen", "score", path, "--cache", tmp_path / "c", "--format", "json"
        )
        return json.loads(done.stdout)["samples"], sum("supervisor" in line for line in started)

    noisy = "import os\ndef solve(base, span): return os.urandom(9).hex()\n"
    replies = (noisy, f"Here:\n```python\n{noisy}```", GOOD)
    (first, servers), again = scored(*replies), scored(*replies)
    assert (first[0]["reason"], first[2]["passed_variants"], servers > 0) == (first[1]["reason"], True, True)
    assert again == (first, 0)


def test_the_text_marks_trusted_tasks(tmp_path):
    printed = scored_example(tmp_path, "--trust-repairs", "--no-variants").stdout
    assert (
        "own verdict, 1 task: FT-3" in printed and "no figure, 1 task: FT-2" in printed and "0.542" in printed
    )


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"task_id": "FA-0", "completion": ""}, "samples.jsonl:2: no record in records has the id 'FA-0'"),
        ({"task_id": "FA-99646", "answer": ""}, "samples.jsonl:2: a sample needs"),
        ({"task_id": "FA-99646", "solution": ["a"]}, "samples.jsonl:2: a sample needs"),
        ({"task_id": 1}, "samples.jsonl:2: expected an object"),
        ('{"task_id": "FA', "samples.jsonl:2: line 2, column"),
    ],
)
def test_a_bad_sample_exits_2_before_anything_runs(tmp_path, row, complaint):
    path = samples(tmp_path, {"task_id": "FA-99646", "solution": GOOD}, row)
    done, started = watched("subprocess.Popen", "score", path, cwd=ROOT)
    assert (done.returncode, started, complaint in done.stderr) == (2, [], True), done.stderr


def test_wrong_usage_and_a_machine_that_cannot_confine(tmp_path):
    path = samples(tmp_path, {"task_id": "FA-99646", "solution": GOOD})
    assert [fmap("score", path, *words).returncode for words in (["-k", "0"], ["-o", path])] == [2, 2]
    assert fmap("score", path, env={"FMAP_LANDLOCK_ABI": "0"}).returncode == 3
    done = fmap("score", path, "--format", "json", prefix=["prlimit", "--nofile=16"])
    assert (done.returncode, json.loads(done.stdout)["summary"]["pass@1"]) == (3, None)


@pytest.mark.parametrize(("k", "passed"), [(1, 2), (3, 0), (3, 2), (3, 4), (6, 1)])
def test_pass_at_k_is_the_share_of_draws_that_hold_a_pass(k, passed):
    draws = list(combinations([True] * passed + [False] * (6 - passed), k))
    assert pass_at(k, 6, passed) == pytest.approx(sum(map(any, draws)) / len(draws))


def test_copies_within_a_cluster_do_not_shrink_the_error():
    assert clustered_error([0, 1], "ab") == clustered_error([0, 0, 0, 1, 1, 1], "aaabbb") == 0.5
    assert clustered_error([0, 1], "aa") is None
