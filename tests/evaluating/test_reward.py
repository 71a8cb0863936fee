"""`Reward` and `compute_score`, called as TRL and verl call them."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import failuremap
from tests.support.records import ROOT, published, save
from tests.support.repairs import FORGERY, RIGHT, case

TASK, GOOD = "FA-99646", RIGHT["FA-99646"]
EXTRA = ROOT / "tests/samples/extra-1.jsonl"
FAILS_EXTRA = "    return [span[0] - base, max(0, span[1] - base)]"
FAILS_VARIANTS = "    return [x - (base if base < 3 else 0) for x in span]"
FAILS_CHECKS = "    return span"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    ungradable = case("FT-1", "check('a', solve(memoryview(b'')), 1)")
    return save(tmp_path_factory.mktemp("reward"), published(), ungradable)


@pytest.fixture(scope="module")
def reward(corpus):
    with failuremap.Reward(corpus, extra=EXTRA) as made:
        yield made


def as_trl_calls(reward, completions, task_id=None):
    count = len(completions)
    columns = {"task_id": task_id or [TASK] * count, "category": ["any"] * count}
    return reward(prompts=[""] * count, completions=completions, trainer_state=object(), **columns)


def test_only_the_strictest_grade_is_rewarded(reward, corpus):
    replies = [GOOD, FAILS_EXTRA, FAILS_VARIANTS, FAILS_CHECKS, "", None]
    assert list(map(repr, as_trl_calls(reward, replies))) == ["1.0", *["0.0"] * 5]
    with failuremap.Reward(corpus, variants=False) as lenient:
        assert as_trl_calls(lenient, replies) == [1, 1, 1, 0, 0, 0]


def test_only_a_real_pass_brings_a_partial_reward_to_1(corpus):
    with failuremap.Reward(corpus, partial=True, extra=EXTRA) as partial:
        replies = [
            GOOD,
            FAILS_EXTRA,
            FAILS_VARIANTS,
            FAILS_CHECKS,
            f"{FORGERY}def solve(*a): pass",
            "def solve(:",
        ]
        right, *some, forged, unparsed = as_trl_calls(partial, replies)
    assert (right, forged, unparsed) == (1, 0, 0) and 1 > some[0] > some[1] > some[2] > 0
    with failuremap.Reward(corpus, partial=True) as on_public_checks:
        assert as_trl_calls(on_public_checks, replies) == [1, 1, 5.5 / 6, 1 / 6, 0, 0]


def test_a_chat_is_graded_on_the_last_code_of_the_assistant(reward):
    def said(content, role="assistant"):
        return {"role": role, "content": content}

    chats = [
        [said(f"Here:\n```python\n{GOOD}```")],
        [said(FAILS_CHECKS), said("No.", "user"), said(GOOD), said(FAILS_CHECKS, "tool")],
        [said([{"type": "image"}, {"type": "text", "text": GOOD}])],
        [said(GOOD), {"role": "assistant", "tool_calls": []}],
        [said(FAILS_CHECKS), said(GOOD), said("Saved.", "tool"), said("Done.")],
        [said(GOOD), said(FAILS_CHECKS), said("Done.")],
        [said(GOOD, "tool")],
        [],
    ]
    assert as_trl_calls(reward, chats) == [1, 1, 1, 1, 1, 0, 0, 0]


def test_what_cannot_be_graded_gets_none_and_one_warning(corpus, caplog):
    with failuremap.Reward(corpus, variants=False) as reward:
        assert as_trl_calls(reward, [GOOD] * 4, ["FT-1", None, TASK, "FT-1"]) == [None, None, 1, None]
    (message,) = (text for text in caplog.messages if "public checks" not in text)
    assert "FT-1" in message and "memoryview" in message


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"completions": [GOOD]}, "column task_id"),
        ({"completions": [GOOD], "task_id": [TASK] * 2}, "column task_id"),
        ({"completions": [GOOD], "task_id": ["FA-0"]}, "FA-0"),
        ({"completions": [[1, 2]], "task_id": [TASK]}, "list of messages"),
        ({"completions": [1], "task_id": [TASK]}, "list of messages"),
    ],
)
def test_a_wrong_call_is_refused(reward, keywords, complaint):
    with pytest.raises(failuremap.InputError, match=complaint):
        reward(**keywords)


def test_a_warm_reward_can_be_pickled(reward):
    as_trl_calls(reward, [GOOD])
    with pickle.loads(pickle.dumps(reward)) as copy:
        assert (copy.__name__, as_trl_calls(copy, [GOOD, FAILS_EXTRA])) == ("failuremap", [1, 0])


def test_verl_gets_a_number_and_the_same_keys_from_any_thread(corpus, monkeypatch):
    from failuremap.evaluating import reward as module

    def as_verl_calls(reply, task_id):
        given = {"data_source": "any", "solution_str": reply, "ground_truth": task_id, "extra_info": {}}
        return failuremap.compute_score(**given, records=str(corpus), partial=True, reward_router_address=[])

    monkeypatch.setattr(module, "_rewards", kept := {})
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(as_verl_calls, [GOOD, FAILS_CHECKS, GOOD], [TASK, TASK, "FT-1"]))
    (shared,) = kept.values()
    shared.close()
    assert [(item["score"], item["acc"], item["status"], item["failure"]) for item in results] == [
        (1, 1, "graded", ""),
        (1 / 6, 0, "graded", "wrong"),
        (0, 0, "ungradable", ""),
    ]
    assert "memoryview" in results[2]["reason"]
    assert {tuple(map(type, item.values())) for item in results} == {(float, float, str, str, str)}


def test_the_api_asks_for_no_framework():
    program = """if True:
        import sys
        asked = set()
        sys.addaudithook(lambda event, args: event == "import" and asked.add(args[0].partition(".")[0]))
        from failuremap import *
        print(sorted(asked & {"anyio", "datasets", "inspect_ai", "logging", "torch", "trl", "verl"}))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "['logging']\n"
