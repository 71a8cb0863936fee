"""`failuremap/repair`, found through its entry point and run by the real Inspect with its mock model."""

import importlib.util
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

import failuremap
from tests.support import pythons
from tests.support.records import ROOT, published, save
from tests.support.repairs import RIGHT, case
from tests.support.running import fmap
from tests.support.targets import RIGHT_ADD, recent

pytestmark = pytest.mark.install
GOOD = RIGHT["FA-99646"]
FAILS_EXTRA = "    return [span[0] - base, max(0, span[1] - base)]"


@pytest.fixture
def inspect_ai(tmp_path, monkeypatch):
    if not importlib.util.find_spec("inspect_ai"):
        pythons.lacking("the extra named inspect")
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("inspect_ai")


@pytest.fixture
def evaluated(inspect_ai):
    """The model's reply is its text, or a pair of a tool's name and its code."""
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def run(reply_to, *, options=None, **arguments):
        def output(messages, *_):
            match reply_to([message.text for message in messages]):
                case (tool, code):
                    made = ModelOutput.for_tool_call("mockllm", tool, {"code": code})
                case text:
                    made = ModelOutput.from_content("mockllm", text)
            made.usage = ModelUsage()  # without it, the mock downloads a tokenizer
            return made

        model = get_model("mockllm/model", custom_outputs=output, memoize=False)
        (log,) = inspect_ai.eval(
            "failuremap/repair", task_args=arguments, model=model, display="none", **options or {}
        )
        assert log.status == "success", log.error
        return log

    return run


@pytest.fixture
def task(inspect_ai):
    from inspect_ai.util import registry_create

    return lambda **arguments: registry_create("task", "failuremap/repair", **arguments)


def scores_in(log):
    return {sample.id: sample.scores["graded"] for sample in log.samples}


def test_accuracy_is_on_the_strictest_grade_and_leaves_out_the_ungradable(evaluated, tmp_path):
    twin, ungradable = published() | {"id": "FT-1"}, case("FT-2", "check('a', solve(memoryview(b'')), 1)")
    save(tmp_path, published(), twin, published("FA-11651"), ungradable, {"id": "FT-3"})
    log = evaluated(
        lambda said: RIGHT["FA-11651"] if "rook" in said[0] else FAILS_EXTRA,
        records="corpus/",
        extra=str(ROOT / "tests/samples/extra-1.jsonl"),
    )
    scores, (result,) = scores_in(log), log.results.scores
    assert math.isnan(scores["FT-2"].value) and "memoryview" in scores.pop("FT-2").explanation
    assert {name: score.value for name, score in scores.items()} == {
        "FA-99646": "I",
        "FT-1": "C",
        "FA-11651": "C",
    }
    # The twins are one cluster. Without clusters the error would be 1/3.
    assert [(name, metric.value) for name, metric in result.metrics.items()] == [
        ("accuracy", pytest.approx(2 / 3)),
        ("stderr", pytest.approx(2 / 9)),
    ]
    (left_out,) = log.eval.metadata["left_out"]
    assert (result.unscored_samples, left_out.startswith("FT-3")) == (1, True)


@pytest.mark.parametrize(("attempts", "replies", "value"), [(1, 1, "I"), (2, 2, "I"), (5, 3, "C")])
def test_later_attempts_get_the_feedback_and_end_at_a_pass(evaluated, attempts, replies, value):
    script, record = ["    return span", "I cannot.", GOOD], ROOT / "records/FA-99646.json"
    log = evaluated(lambda said: script[len(said) // 2], records=str(record), attempts=attempts)
    texts = [message.text for message in log.samples[0].messages]
    assert (texts[1::2], len(texts), scores_in(log)["FA-99646"].value) == (
        script[:replies],
        2 * replies,
        value,
    )
    with failuremap.Grader(record, variants=False) as grader:
        grades = grader.grade(("FA-99646", reply) for reply in script[: replies - 1])
    assert [text.partition("\n\n")[0] for text in texts[2::2]] == [grade.feedback for grade in grades]


def in_turn(*replies):
    left = iter(replies)
    return lambda _: next(left)


def test_with_tools_the_model_hears_only_of_the_recorded_checks(evaluated):
    record, extra = ROOT / "records/FA-99646.json", str(ROOT / "tests/samples/extra-1.jsonl")
    turns = [("run_checks", "    return span"), GOOD, ("run_checks", FAILS_EXTRA), ("submit", FAILS_EXTRA)]
    log = evaluated(in_turn(*turns), records=str(record), tools=True, extra=extra)
    prompt, failed, reminder, passed, submitted = (item.text for item in log.samples[0].messages[::2])
    with failuremap.Grader(record, variants=False) as grader:
        assert failed == grader.grade([("FA-99646", "    return span")])[0].feedback
    assert (passed, submitted) == ("Every recorded check passes.", "Submitted.")
    assert prompt.endswith(reminder) and "`submit`" in reminder
    score = scores_in(log)["FA-99646"]
    assert (score.value, score.metadata["passed"], score.metadata["passed_extra"]) == ("I", True, False)


@pytest.mark.parametrize(("options", "limit"), [({}, 50), ({"message_limit": 6}, 6)])
def test_only_a_submission_is_scored(evaluated, options, limit):
    log = evaluated(
        lambda said: ("run_checks", GOOD) if len(said) == 1 else GOOD,
        records=str(ROOT / "records/FA-99646.json"),
        tools=True,
        options=options,
    )
    score = scores_in(log)["FA-99646"]
    assert (score.value, score.answer, score.explanation) == ("I", None, "the model submitted nothing")
    assert log.samples[0].limit.limit == limit


def inspect_command(*arguments):
    command = [Path(sys.executable).with_name("inspect"), *map(str, arguments), "--display", "plain"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr


def rescored(log, *options):
    from inspect_ai.log import read_eval_log

    inspect_command("score", log, "--action", "overwrite", "--overwrite", *options)
    return {name: score.value for name, score in scores_in(read_eval_log(log)).items()}


def test_tools_serve_classes_and_mined_records_and_the_log_can_be_scored_again(evaluated, tmp_path):
    def reply_to(said):
        code = "def half(n): return n // 2" if "half" in said[0] else RIGHT_ADD
        assert said[2:] in ([], ["Every recorded check passes."])
        return "submit" if said[2:] else "run_checks", code

    records = [str(save(tmp_path, recent())), str(ROOT / "tests/samples/mined-1")]
    log = evaluated(reply_to, records=records, tools=True)
    values = {name: score.value for name, score in scores_in(log).items()}
    assert values == {"FT-1": "C", "FM-408278311144": "C"}
    assert rescored(log.location) == rescored(log.location) == values


def test_the_command_gives_feedback_with_no_score_and_scores_later(inspect_ai, tmp_path):
    from inspect_ai.log import read_eval_log

    def output(text):
        return {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": {}}

    # The command cannot give the mock its replies, so a task file does, and sets nothing else.
    (tmp_path / "mocked.py").write_text(
        "from inspect_ai import task, task_with\n"
        "from inspect_ai.model import ModelOutput, get_model\n"
        "from inspect_ai.util import registry_create\n"
        f"replies = [ModelOutput(**item) for item in {[output('    return span'), output(GOOD)]!r}]\n"
        "@task\n"
        "def mocked(**arguments):\n"
        "    model = get_model('mockllm/model', custom_outputs=iter(replies))\n"
        "    return task_with(registry_create('task', 'failuremap/repair', **arguments), model=model)\n"
    )
    records = f"records={ROOT / 'records/FA-99646.json'}"
    inspect_command("eval", "mocked.py", "-T", records, "-T", "attempts=3", "--no-score", "--model", "none")
    (tmp_path / "mocked.py").unlink()
    (path,) = (tmp_path / "logs").glob("*.eval")
    log = read_eval_log(path)
    (sample,) = log.samples
    assert (log.status, bool(sample.scores), len(sample.messages)) == ("success", False, 4)
    assert sample.messages[2].text.startswith("5 of 6 checks fail")
    assert rescored(path) == {"FA-99646": "C"}
    assert rescored(path, "--scorer", "failuremap/graded", "-S", records) == {"FA-99646": "C"}


@pytest.mark.parametrize(
    ("split", "shares"), [("test", "train=0.8,test=0.2"), (["b=0.5", "a=0.5"], "a=.5,b=.5")]
)
def test_a_split_has_the_tasks_and_prompts_of_an_export(task, tmp_path, split, shares):
    fmap("export", "records", "-o", tmp_path / "out", "--chat", "--seed", 3, "--split", shares)
    lines = (tmp_path / "out" / ("test.jsonl" if split == "test" else "b.jsonl")).read_text().splitlines()
    exported = {row["task_id"]: row["prompt"][0]["content"] for row in map(json.loads, lines)}
    assert {sample.id: sample.input for sample in task(split=split, seed=3).dataset} == exported


def test_the_default_is_every_bundled_record(task):
    assert [sample.id for sample in task().dataset] == [item.id for item in failuremap.load(ROOT / "records")]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"attempts": 0}, "attempts"),
        ({"tools": "maybe"}, "tools"),
        ({"tools": True, "attempts": 2}, "attempts cannot go with tools"),
        ({"seed": "one"}, "seed"),
        ({"split": "tset"}, "tset"),
        ({"split": "none=0,rest=1"}, "none is empty"),
        ({"records": 2024}, "2024: no such file"),
        ({"extra": "absent.jsonl"}, "absent.jsonl"),
    ],
)
def test_bad_arguments_are_refused_before_a_model_is_asked(task, arguments, complaint):
    with pytest.raises(failuremap.InputError, match=complaint) as caught:
        task(**{"records": str(ROOT / "records/FA-99646.json")} | arguments)
    assert complaint in caught.value.format_message()  # as Inspect's command shows it
