"""`fmap score` on what the batch APIs of OpenAI and Anthropic give back."""

import json

import pytest
from click.testing import CliRunner

from failuremap import InputError
from failuremap.cli.evaluating_commands import score
from failuremap.evaluating.scoring import Scoring
from tests.support.records import ROOT
from tests.support.repairs import RIGHT
from tests.support.running import strict_json

TASK, GOOD = "FA-99646", RIGHT["FA-99646"]


def openai(body, status=200):
    return {"id": "batch_req_1", "response": {"status_code": status, "body": body}, "error": None}


def chat(*contents):
    choices = [
        {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"} for text in contents
    ]
    return openai({"model": "m", "choices": choices})


def anthropic(*blocks):
    message = {"model": "m", "content": list(blocks), "stop_reason": "end_turn"}
    return {"result": {"type": "succeeded", "message": message}}


def text(words, kind="text"):
    return {"type": kind, "text": words}


THINKING = {"type": "thinking", "thinking": GOOD}
REASONING = {"type": "reasoning", "content": [text(GOOD, "reasoning_text")]}
MESSAGE = {"type": "message", "content": [text(GOOD, "output_text")]}


def incomplete(reason):
    return openai({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": [MESSAGE]})


# Each line, and whether each of its samples passes.
REPLIES = [
    (chat(GOOD, "    return span", None), [True, False, False]),
    (openai({"choices": [{"text": GOOD}]}), [True]),
    (openai({"output": [REASONING, MESSAGE]}), [True]),
    (openai({"error": None, "status": "incomplete", "output": [REASONING]}), [False]),
    (anthropic(THINKING, text(GOOD[:30]), text(GOOD[30:])), [True]),
    (anthropic(text("Here it is:"), text(f"```python\n{GOOD}```")), [True]),
    (anthropic(text("Let me think"), THINKING, text(GOOD)), [True]),
    (anthropic(THINKING), [False]),
]
FAILURES = [
    ({"response": None, "error": {"code": "batch_expired", "message": "too late"}}, "too late"),
    (openai({"error": {"message": "slow down\x1b[2J"}}, 429), "429: slow down"),
    (openai({"status": "failed", "error": {"message": "our side"}, "output": []}), "our side"),
    (chat(), "no reply"),
    *(
        (openai({"status": status, "output": [MESSAGE]}), status)
        for status in ("cancelled", "failed", "in_progress", "queued")
    ),
    (incomplete("steered"), "steer"),
    (
        {"result": {"type": "errored", "error": {"type": "error", "error": {"message": "busy"}}}},
        "errored: busy",
    ),
    ({"result": {"type": "expired"}}, "expired"),
    ({"result": {"type": "canceled"}}, "canceled"),
]


def saved(tmp_path, lines):
    rows = ({"custom_id": f"{TASK}_try_{n}" if n else TASK} | line for n, line in enumerate(lines))
    (tmp_path / "out.jsonl").write_text("\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    return str(tmp_path / "out.jsonl")


def scored(tmp_path, lines, *arguments):
    return CliRunner().invoke(
        score, [saved(tmp_path, lines), "--no-variants", *arguments], catch_exceptions=False
    )


def test_replies_are_samples_and_failed_requests_are_only_named(tmp_path):
    ordinary = {"custom_id": "mine", "task_id": TASK, "completion": GOOD}
    lines = [line for line, _ in REPLIES + FAILURES] + [ordinary]
    done = scored(tmp_path, lines, "--format", "json")
    result = strict_json(done.stdout)
    expected = [(line, passes) for line, (_, own) in enumerate(REPLIES, 1) for passes in own]
    assert [(item["line"], item["passed"]) for item in result["samples"]] == [*expected, (len(lines), True)]
    assert result["samples"][0]["fields"] == {"custom_id": TASK, "model": "m", "finish_reason": "stop"}
    assert (done.exit_code, result["summary"]["pass@1"]) == (0, pytest.approx(7 / 11))
    failed = result["summary"]["failed_requests"]
    for line, (request, (_, cause)) in enumerate(zip(failed, FAILURES, strict=True), len(REPLIES) + 1):
        assert (request["line"], cause in request["reason"]) == (line, True)
        assert f"out.jsonl:{line}: the request {TASK}_try_{line - 1} is no sample" in done.stderr
    assert "\x1b" not in done.stderr


def test_an_incomplete_response_is_a_sample_that_says_why_it_stopped(tmp_path):
    reasons = ["max_output_tokens", "content_filter"]
    samples = strict_json(scored(tmp_path, map(incomplete, reasons), "--format", "json").stdout)["samples"]
    assert [(item["fields"]["finish_reason"], item["fields"]["incomplete_reason"]) for item in samples] == [
        ("incomplete", reason) for reason in reasons
    ]


def test_the_error_file_goes_with_the_output_file(tmp_path):
    errors, empty = tmp_path / "errors.jsonl", tmp_path / "empty.jsonl"
    errors.write_text(json.dumps({"custom_id": f"{TASK}_late"} | FAILURES[0][0]))
    empty.touch()
    output, again = str(tmp_path / "out.jsonl"), f"{tmp_path}/./out.jsonl"
    done = scored(tmp_path, [chat(GOOD)], str(errors), str(empty), again, "--format", "json")
    result = strict_json(done.stdout)
    (sample,), (failed,) = result["samples"], result["summary"]["failed_requests"]
    assert (done.exit_code, result["summary"]["pass@1"], sample["path"], sample["line"]) == (0, 1, output, 1)
    assert (failed["path"], failed["line"], failed["custom_id"]) == (str(errors), 1, f"{TASK}_late")
    assert len(Scoring([str(errors), output], str(ROOT / "records")).samples) == 1
    with pytest.raises(InputError, match=r"errors\.jsonl"):
        scored(tmp_path, [chat(GOOD)], str(errors), "-o", str(errors))


def test_the_text_names_failed_requests(tmp_path):
    assert f"1 request: {TASK}_try_1" in scored(tmp_path, [chat(None), FAILURES[0][0]]).stdout


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (FAILURES[0][0], "every request failed"),
        (chat(GOOD) | {"custom_id": f"{TASK}1"}, f":1: no record in .* has the id '{TASK}1'"),
        ({"method": "POST", "body": {}}, ":1: this is a request of a batch"),
        (openai({"data": []}), ":1: expected the output of a batch"),
        (chat(7), ":1: expected a choice"),
        (anthropic(text(None)), ":1: expected a block"),
    ],
)
def test_other_lines_are_refused(tmp_path, line, complaint):
    with pytest.raises(InputError, match=complaint):
        Scoring([saved(tmp_path, [line])], str(ROOT / "records"))
