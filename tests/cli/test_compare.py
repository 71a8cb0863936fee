"""`fmap compare`, and whether its interval covers what it says."""

import json
import random

import pytest
from click.testing import CliRunner

from failuremap import InputError
from failuremap.cli.compare import compare
from failuremap.cli.score import score
from failuremap.corpus.score_reports import read_score_report
from failuremap.rules.grading import comparing
from failuremap.rules.grading.comparing import Paired, estimate, metric_in, students_t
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


@pytest.mark.parametrize(
    ("freedom", "published"), [(1, 12.706), (2, 4.303), (3, 3.182), (9, 2.262), (120, 1.980)]
)
def test_students_t_agrees_with_the_tables(freedom, published):
    assert students_t(freedom) == pytest.approx(published, rel=0.002)


def test_six_groups_that_all_gain_are_the_fewest_that_are_not_noise():
    """As by the exact sign test."""
    verdicts = [estimate([Paired(str(n), 0, 1, 1) for n in range(count)]).may_be_noise for count in (5, 6)]
    assert verdicts == [True, False]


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
