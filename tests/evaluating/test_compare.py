"""`fmap compare`, and whether its interval covers what it says."""

import io
import itertools
import json
import random
import tracemalloc
from fractions import Fraction

import pytest
from click.testing import CliRunner

from failuremap import InputError
from failuremap.cli.evaluating_commands import compare, score
from failuremap.evaluating import comparing, stored_scores
from failuremap.evaluating.comparing import Paired, estimate, metric_in, students_t
from failuremap.evaluating.estimates import p_value
from failuremap.evaluating.stored_scores import read_score_report
from tests.support.records import ROOT
from tests.support.repairs import RIGHT
from tests.support.running import fmap, strict_json

STORED = ROOT / "tests/samples/score-1.json"


def report(path, passes, *, samples=1, **fields):
    """Tasks with these numbers of passes, two to a cluster."""
    common = {"category": "Tests", "samples": samples, "passed_variants": None}
    tasks = [
        {"task_id": f"FT-{n}", "cluster": f"g{n // 2}", "passed": count} | common | fields
        for n, count in enumerate(passes)
    ]
    path.write_text(json.dumps({"report_version": 1, "samples": [], "tasks": tasks}))
    return path


def printed_by(command, *arguments):
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def compared(*arguments):
    return strict_json(printed_by(compare, *arguments, "--format", "json"))


def test_a_new_score_beside_the_stored_one(tmp_path):
    replies = [("FA-99646", RIGHT["FA-99646"]), ("FA-11651", "No.")]
    lines = (json.dumps({"task_id": name, "solution": reply}) for name, reply in replies)
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    printed = printed_by(score, tmp_path / "samples.jsonl", "--no-variants", "--format", "json")
    (new := tmp_path / "new.json").write_text(printed, "utf-16")  # as PowerShell saves it
    result = compared(STORED, new)
    assert (result["difference"], result["stderr"]) == (pytest.approx(-1 / 12), pytest.approx(5 / 12))
    assert [result[name] for name in ("gained", "lost", "only_in_a", "only_in_b")] == [
        ["FA-99646"], ["FA-11651"], ["FT-1"], []
    ]  # fmt: skip
    assert compared(new, STORED)["only_in_b"] == ["FT-1"]
    assert result["failures"] == {"unrecorded": {"a": 3, "b": 0}, "no-code": {"a": 0, "b": 1}}
    assert result["by_category"]["Game simulation rules"]["difference"] == -0.5
    assert json.loads((ROOT / "tests/samples/compare-1.json").read_bytes()).keys() <= result.keys()
    text = printed_by(compare, STORED, new)
    wanted = ["In pass@1, B - A is -0.083", "Game simulation rules", "no-code", "may be noise"]
    assert [words for words in wanted if words not in text] == []
    assert compared(STORED, STORED, "--metric", "passed_variants")["b"] == pytest.approx(5 / 18)


def test_the_error_is_paired_and_clustered(tmp_path):
    a, b = report(tmp_path / "a", [0, 0, 1, 0] * 5), report(tmp_path / "b", [1, 1, 1, 1] * 5)
    result, reverse = compared(a, b), compared(b, a)
    # Each of 10 clusters is half a task from the mean: sqrt(10 / 9 * 10 * 0.5 ** 2) / 20.
    assert (result["difference"], result["stderr"]) == (0.75, pytest.approx(1 / 12))
    assert result["interval"] == pytest.approx([0.75 - 0.2948, 0.75 + 2.262 / 12], abs=0.001)
    assert (reverse["interval"], reverse["lost"]) == (
        [-end for end in result["interval"][::-1]],
        result["gained"],
    )
    assert "B is better than A" in printed_by(compare, a, b)
    assert "noise" not in printed_by(compare, b, a)


def test_pass_at_k_and_one_cluster(tmp_path):
    a, b = report(tmp_path / "a", [1, 0], samples=4), report(tmp_path / "b", [2, 0], samples=3)
    result = compared(a, b, "--metric", "pass@2")
    assert [result[name] for name in ("difference", "stderr", "interval", "may_be_noise")] == [
        0.25,
        None,
        None,
        True,
    ]
    assert "one group is too few" in printed_by(compare, a, b)


def test_tasks_without_the_metric_and_samples_that_were_not_graded_are_named(tmp_path):
    a, b = report(tmp_path / "a", [1, 1], passed_extra=1), report(tmp_path / "b", [1, 1], passed_extra=0)
    changed = json.loads(b.read_text())
    changed["tasks"][0]["passed_extra"] = None
    changed["samples"] = [{"task_id": "FT-1", "status": "error", "passed": False, "trusted": True}]
    b.write_text(json.dumps(changed))
    result = compared(a, b, "--metric", "pass_extra@1")
    assert [result[name] for name in ("difference", "without_metric", "unjudged", "trusted")] == [
        -1, ["FT-0"], ["FT-1"], ["FT-1"]
    ]  # fmt: skip


def test_what_cannot_be_compared_is_refused_with_the_cause(tmp_path):
    good, other = report(tmp_path / "good", [1, 0]), tmp_path / "other"
    other.write_text(good.read_text().replace('"report_version": 1', '"report_version": 2'))
    refusals = {
        "no task in common": (report(tmp_path / "empty", []), "passed"),
        "cannot read": (tmp_path, "passed"),
        "not one JSON value": (ROOT / "tests/samples/replies.jsonl", "passed"),
        "expected a report of `fmap score": (ROOT / "tests/samples/report-1.json", "passed"),
        "report_version is 2": (other, "passed"),
        "/tasks/1: expected a task": (report(tmp_path / "over", [1, 2]), "passed"),
        "appears twice": (report(tmp_path / "twice", [1, 1], task_id="FT-0"), "passed"),
        "--metric is": (good, "pass@0"),
        "FT-0 has 1": (good, "pass@2"),
        "with --extra": (good, "passed_extra"),
    }
    for complaint, (path, metric) in refusals.items():
        with pytest.raises(InputError, match=complaint):
            comparing.compared(read_score_report(str(good)), read_score_report(str(path)), metric_in(metric))
    assert fmap("compare", good, good, "-o", good).stderr.endswith("would be replaced\n")


DIGESTS = {"basis": "extra", "record_digest": "r", "tests_digest": "t"}


def with_changes(path, changes):
    data = json.loads(path.read_text())
    for position, fields in changes.items():
        data["tasks"][position] |= fields
    path.write_text(json.dumps(data))
    return path


def test_the_default_is_solved_where_both_reports_have_it(tmp_path):
    a, b = (report(tmp_path / str(count), [2, 2], samples=2, solved=count, **DIGESTS) for count in (0, 1))
    older = report(tmp_path / "older", [1, 1], samples=2)
    cases = [(a, b), (a, b, "--metric", "solved"), (a, b, "--metric", "solved@2"), (older, b), (b, older)]
    assert [(item["metric"], item["difference"]) for item in itertools.starmap(compared, cases)] == [
        ("solved@1", 0.5), ("solved@1", 0.5), ("solved@2", 1), ("pass@1", 0.5), ("pass@1", -0.5)
    ]  # fmt: skip
    assert [compared(first, b)["without_digests"] for first in (a, older)] == [[], ["FT-0", "FT-1"]]
    done = fmap("compare", older, b, "--metric", "solved")
    assert (done.returncode, f"no shared task has solved in {older};" in done.stderr) == (2, True)


def test_tasks_that_differ_are_named_and_in_no_figure(tmp_path):
    def scored(name, count):
        counts = dict.fromkeys(["solved", "passed_variants", "passed_extra"], count)
        return report(tmp_path / name, [count] * 4, **counts, **DIGESTS)

    changes = {0: {"record_digest": "other"}, 1: {"tests_digest": "other"}, 2: {"basis": "reference"}}
    a, b = scored("a", 0), with_changes(scored("b", 1), changes)
    for metric in ("solved", "pass_extra", "pass", "pass_variants"):
        result = compared(a, b, "--metric", metric)
        wanted = (
            (["FT-1", "FT-2"], ["FT-3"])
            if metric in ("solved", "pass_extra")
            else ([], ["FT-1", "FT-2", "FT-3"])
        )
        assert (result["different_record"], result["different_tests"], result["gained"]) == (
            ["FT-0"],
            *wanted,
        )
        assert result["tasks"] == result["samples"]["b"] == len(result["gained"])
    text = printed_by(compare, a, b)
    assert "record in each, and in no figure, 1 task: FT-0" in text
    assert "tests in each, and in no figure, 2 tasks: FT-1, FT-2" in text
    done = fmap("compare", a, with_changes(b, {3: {"record_digest": "other"}}))
    assert (done.returncode, done.stdout) == (2, "")
    assert "the record differs for FT-0, FT-3; the tests differ for FT-1, FT-2" in done.stderr


@pytest.mark.parametrize(
    ("start", "complaint"),
    [
        ("", "not one JSON value"),
        ('{"samples": [\n{"code": "', "line 2 is not JSON, or is larger than 64 MiB"),
    ],
)
def test_a_huge_file_that_is_no_report_is_refused_in_little_memory(tmp_path, start, complaint):
    with open(path := tmp_path / "huge.json", "w") as file:
        file.write(start)
        file.truncate(3 << 30)
    done = fmap("compare", STORED, path, prefix=["prlimit", f"--as={500 << 20}"])
    assert (done.returncode, str(path) in done.stderr, complaint in done.stderr) == (2, True, True)


def test_memory_does_not_grow_with_the_samples(tmp_path):
    path = report(tmp_path / "large", [0])
    samples = json.dumps([{"task_id": "FT-0", "failure": "wrong", "code": "x" * 10_000}] * 4000)
    path.write_text(path.read_text().replace("[]", samples))
    tracemalloc.start()
    try:
        failures, (_, peak) = read_score_report(str(path)).failures, tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert failures == {"FT-0": {"wrong": 4000}} and peak < path.stat().st_size / 4


def test_a_report_reads_the_same_wherever_its_chunks_end(monkeypatch):
    def read(text):
        reader = stored_scores.Members(io.StringIO(text))
        return {
            name: [*reader.items()] if reader.is_at_a_list() else reader.value() for name in reader.names()
        }

    text = '{ "a" : -12.5e+3 ,\n"b":[ 100,{"c":"\\u00e9\\"]"}, [],true ],"d":[],\n"e":123456}'
    for size in range(1, len(text) + 1):
        monkeypatch.setattr(stored_scores, "_CHUNK", size)
        assert read(text) == json.loads(text)
        for faulty in (text[: size - 1], text + "{}", text.replace("true", "true,")):
            with pytest.raises(stored_scores.UnreadableError):
                read(faulty)
        with pytest.raises(stored_scores.UnreadableError, match="line 3"):
            read(text.replace("123456", "nothing"))


@pytest.mark.parametrize(
    ("freedom", "published"), [(1, 12.706), (2, 4.303), (3, 3.182), (9, 2.262), (120, 1.980)]
)
def test_students_t_agrees_with_the_tables(freedom, published):
    assert students_t(freedom) == pytest.approx(published, rel=0.002)


def test_six_groups_that_all_gain_are_the_fewest_that_are_not_noise():
    """As by the exact sign test."""
    verdicts = [estimate([Paired(str(n), 0, 1, 1) for n in range(count)]).may_be_noise for count in (5, 6)]
    assert verdicts == [True, False]


@pytest.mark.parametrize("samples", [1, 4, 10, 100])
def test_a_gain_in_one_more_of_twelve_groups_is_never_less_clear(samples):
    results = [
        estimate([Paired(str(n), 0, (n < gains) / samples, samples) for n in range(12)])
        for gains in range(13)
    ]
    assert [result.may_be_noise for result in results] == [True] * 6 + [False] * 7
    assert results[12].interval[0] > results[11].interval[0] > 0


def test_few_groups_are_too_few_however_many_tasks_they_have(tmp_path):
    a, b = (report(tmp_path / str(count), [count] * 10, samples=100) for count in (0, 100))
    assert "may be noise: 5 groups are too few to tell" in printed_by(compare, a, b)


def test_the_p_value_is_that_of_trying_every_flip():
    draw = random.Random(1)
    for _ in range(100):
        totals = [Fraction(draw.randint(-4, 9), draw.choice([1, 3, 4])) for _ in range(draw.randint(1, 7))]
        sums = [abs(sum(way)) for way in itertools.product(*((total, -total) for total in totals))]
        assert p_value(map(float, totals)) == pytest.approx(sum(one >= sums[0] for one in sums) / len(sums))
    # 1.96 deviations from 0, where the normal distribution is as good as exact.
    assert p_value([0.1] * 50_310 + [-0.1] * 49_690) == pytest.approx(0.05, abs=0.001)
    assert p_value([0.5**0.5, *(n**0.5 / 1e4 for n in range(2, 9))]) == 2 / 2**8


def test_more_evidence_never_weakens_the_verdict():
    draw, turns = random.Random(1), 0
    for _ in range(100):
        samples, groups = draw.choice([1, 3, 4, 10]), draw.randint(2, 14)
        tasks = [
            [str(draw.randrange(groups)), *draw.choices(range(samples + 1), k=2)] for _ in range(2 * groups)
        ]
        before = None
        for step in range(25):
            pairs = [Paired(group, a / samples, b / samples, samples) for group, a, b in tasks]
            result = estimate(pairs)
            verdict = 0 if result.may_be_noise else 1 if result.difference > 0 else -1
            if result.clusters >= 6:
                assert result.may_be_noise == (result.interval[0] <= 0 <= result.interval[1])
            if before:
                assert verdict >= before[0]
                assert result.p_value <= before[1].p_value or before[1].difference <= 0
                turns += verdict > before[0]
            before, task = (verdict, result), draw.choice(tasks)
            if step % 3:  # B does better on a task, or A worse
                task[1:] = draw.randint(0, task[1]), draw.randint(task[2], samples)
            else:  # one more gain, in an old group or a new one
                tasks.append([str(draw.randrange(2 * groups)), 0, draw.randint(1, samples)])
    assert turns > 50


def correlated(draw, size):
    rate = draw.uniform(0.2, 0.6)
    other = rate + draw.uniform(-0.2, 0.4)
    return [(draw.random() < rate, draw.random() < other) for _ in range(size)]


def all_together(draw, size):
    return draw.choices([(0, 1), (1, 0), (1, 1)], [0.2, 0.1, 0.7]) * size


def rare_gains(draw, size):
    return [(0, draw.random() < 0.05) for _ in range(size)]


SIZES = {"5 of 4": [4] * 5, "20 of 3": [3] * 20, "60 of 1": [1] * 60, "lopsided": [30, 10, 5, 5, *[2] * 8]}


@pytest.mark.slow
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("group", "truth"), [(correlated, 0.1), (all_together, 0.1), (rare_gains, 0.05)])
def test_the_interval_covers_the_true_difference(group, truth, sizes):
    draw, rounds, covered = random.Random(1), 1000, 0
    for _ in range(rounds):
        pairs = [Paired(str(n), a, b, 1) for n, size in enumerate(SIZES[sizes]) for a, b in group(draw, size)]
        low, high = estimate(pairs).interval
        covered += low <= truth <= high
    print(f"coverage: {covered / rounds:.1%}")
    assert 0.93 <= covered / rounds <= (0.97 if group is correlated and sizes != "lopsided" else 1)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", SIZES)
def test_equal_models_are_seldom_told_apart(sizes):
    draw, rounds, told_apart = random.Random(1), 1000, 0
    for _ in range(rounds):
        rates = [(str(n), draw.random(), draw.random(), size) for n, size in enumerate(SIZES[sizes])]
        pairs = [
            Paired(name, draw.random() < a, draw.random() < b, 1)
            for name, a, b, size in rates
            for _ in range(size)
        ]
        told_apart += not estimate(pairs).may_be_noise
    print(f"told apart: {told_apart / rounds:.1%}")
    assert told_apart / rounds <= 0.06
