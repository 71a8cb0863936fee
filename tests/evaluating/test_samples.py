"""What a model wrote, and the odds of its tokens, never keep a file of samples from being read."""

import gzip
import json
import tracemalloc
from contextlib import closing

import pytest

from failuremap import InputError
from failuremap.evaluating.samples import Samples

MIB = 1 << 20
PLAIN = {"task_id": "FX-1", "completion": "right"}


def read(tmp_path, *lines, pack=bytes):
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    (tmp_path / "samples").write_bytes(pack("\n".join(texts).encode()))
    with closing(Samples(str(tmp_path / "samples"))) as samples:
        return [samples.at(offset) for offset in samples.offsets["FX-1"]]


def openai(body):
    return {"custom_id": "FX-1", "response": {"status_code": 200, "body": body}, "error": None}


@pytest.mark.parametrize(
    "reply",
    ["[" * 300_001, "{" * MIB, '"' * 600_001, '\\"[' * 300_001, r"\u005b", "\0\ud800", "\U0001f600" * MIB],
    ids=lambda reply: ascii(reply[:3]),
)
def test_a_reply_within_the_limit_is_read_whole_with_its_fields(tmp_path, reply):
    found = read(tmp_path, PLAIN, PLAIN | {"completion": reply, "logprobs": [-1]}, PLAIN)
    assert [sample.reply for sample in found] == ["right", reply, "right"]
    assert found[1].fields == {"logprobs": [-1]}


@pytest.mark.parametrize(
    ("unit", "is_escaped"), [("[", True), ("\\\n", True), ("a\U0001f600", True), ("a\u20ac", False)]
)
def test_a_reply_past_the_limit_of_a_record_is_read_as_one_that_is_too_large(tmp_path, unit, is_escaped):
    size = len(json.dumps(unit, ensure_ascii=is_escaped).encode()) - 2
    reply = unit * (17 * MIB // size)
    line = json.dumps({"completion": reply, "task_id": "FX-1", "model": "m"}, ensure_ascii=is_escaped)
    _, large, last = read(tmp_path, PLAIN, line, PLAIN)
    assert (large.reply == reply[: MIB + 1], large.fields, last.line) == (True, {"model": "m"}, 3)


@pytest.mark.parametrize("frame", ["{}", pytest.param("[{}]", marks=pytest.mark.slow)])
def test_a_huge_reply_is_never_held_whole(tmp_path, frame):
    before, after = frame.format(json.dumps(PLAIN)).encode().split(b"right")
    packed = gzip.compress(before) + gzip.compress(b"a" * MIB) * 100 + gzip.compress(after)
    tracemalloc.start()
    try:
        (sample,) = read(tmp_path, pack=lambda _: packed)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(sample.reply), peak < 100 * MIB) == (MIB + 1, True)


def test_choices_that_together_pass_the_limit_of_a_record_are_each_read(tmp_path):
    replies = [letter * MIB for letter in "abcdefghijklmnopq"]
    found = read(tmp_path, openai({"choices": [{"text": reply} for reply in replies]}))
    assert [sample.reply for sample in found] == replies


# The shapes are those of the types in the package `openai`.
ODDS = {"token": '"]}', "logprob": -0.25, "bytes": [34, 93, 125]}
TOKEN = ODDS | {"top_logprobs": [ODDS] * 20}
OF_CHAT = {"logprobs": {"content": ["TOKENS"], "refusal": None}, "message": {"content": "right"}}
OF_COMPLETIONS = {"logprobs": {"tokens": ["a"], "top_logprobs": ["TOKENS"]}, "text": "right"}
OF_RESPONSES = {"type": "output_text", "annotations": [], "logprobs": ["TOKENS"], "text": "right"}


@pytest.mark.parametrize(
    ("body", "token", "count"),
    [
        ({"choices": [OF_CHAT]}, TOKEN, 8_000),
        ({"choices": [OF_CHAT]}, TOKEN, 16_000),
        ({"choices": [OF_COMPLETIONS]}, {f"t{n}": -1.5 for n in range(5)}, 70_000),
        ({"output": [{"type": "message", "content": [OF_RESPONSES]}]}, TOKEN, 8_000),
    ],
)
def test_a_line_with_logprobs_is_read(tmp_path, body, token, count):
    line = json.dumps(openai(body | {"model": "m"})).replace(
        '"TOKENS"', ",".join([json.dumps(token)] * count)
    )
    found = read(tmp_path, line, PLAIN)
    assert [(sample.line, sample.reply) for sample in found] == [(1, "right"), (2, "right")]
    assert found[0].fields["model"] == "m"


@pytest.mark.parametrize("value", ["[" * 5000 + "]" * 5000, "9" * 30_000, '1, "a": 2'], ids=len)
def test_the_arguments_of_a_tool_call_may_be_anything(tmp_path, value):
    blocks = [{"type": "tool_use", "input": {"a": "VALUE"}}, {"type": "text", "text": "right"}]
    line = {"custom_id": "FX-1", "result": {"type": "succeeded", "message": {"content": blocks}}}
    assert read(tmp_path, json.dumps(line).replace('"VALUE"', value))[0].reply == "right"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (lambda: PLAIN | {"more": [[]] * 300_001}, "at most 300,000 opening brackets"),
        pytest.param(lambda: PLAIN | {"more": [""] * 300_001}, "300,000 strings", marks=pytest.mark.slow),
        (lambda: json.dumps(PLAIN | {"completion": "a" * 17 * MIB})[:-2], "cut off"),
        (lambda: '{"logprobs": [1, 2, 3], "task_id" 1}', "column 35"),
    ],
)
def test_a_line_that_is_damaged_or_too_large_in_itself_is_still_refused(tmp_path, line, complaint):
    with pytest.raises(InputError, match=f"samples:2: .*{complaint}"):
        read(tmp_path, PLAIN, line())
