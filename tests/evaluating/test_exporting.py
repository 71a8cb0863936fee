import ast
import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import failuremap
from failuremap.corpus.kinship import Kinship
from failuremap.evaluating.splits import are_far_from, split_of
from tests.support.records import ROOT, misbehaving, numbered, published, save, set_source
from tests.support.repairs import RIGHT, case
from tests.support.running import fmap, fmap_after


def tasks_in(folder):
    return {
        path.stem: list(map(json.loads, path.read_text().splitlines())) for path in folder.glob("*.jsonl")
    }


def sides(folder):
    return {task["task_id"]: split for split, tasks in tasks_in(folder).items() for task in tasks}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    done = fmap("export", "records", "-o", folder, "--split", "all=1", "--with-attempt")
    assert (done.returncode, done.stderr.count("left out"), "FA-11651" in done.stderr) == (0, 1, True)
    assert "datasets refuses a split named all" in done.stderr
    return folder, {task["task_id"]: task for task in tasks_in(folder)["all"]}


HUMAN_EVAL = """
import json, sys
from human_eval.data import read_problems
from human_eval.execution import check_correctness
problems = read_problems(sys.argv[1])
results = [check_correctness(problems[name], body, 30) for name, body in json.load(sys.stdin)]
print(json.dumps([result["passed"] for result in results]))
"""


def through_human_eval(path, completions):
    command = [sys.executable, "-c", HUMAN_EVAL, path]
    return json.loads(subprocess.check_output(command, input=json.dumps(completions), text=True))


def body(source):
    (function,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == "solve")
    return ast.unparse(function).partition("\n")[2]


@pytest.mark.slow
def test_human_eval_runs_the_tasks_and_the_stored_sample(exported):
    folder, _ = exported
    ours = failuremap.load(*(ROOT / f"records/FX-{number}.json" for number in (204, 210, 213)))
    completions = [(record.id, body(stage.source)) for record in ours for stage in record.stages[1:]]
    last = [("FA-99646", "    return span"), ("FA-99646", body(RIGHT["FA-99646"]))]
    assert through_human_eval(folder / "all.jsonl", completions + last) == [False, True] * 4
    assert through_human_eval(ROOT / "tests/samples/tasks-1.jsonl", last) == [False, True]
    assert (
        json.loads((ROOT / "tests/samples/tasks-1.jsonl").read_bytes()).keys()
        <= exported[1]["FA-99646"].keys()
    )


def test_a_prompt_has_the_contract_and_the_stages_but_no_fixtures_or_repair(exported):
    _, tasks = exported
    for record in failuremap.load(ROOT / "records"):
        if prompt := tasks.get(record.id, {}).get("prompt"):
            words = "".join(prompt.replace("#", "").split())
            assert "".join(record.get("contract").replace("#", "").split()) in words
            shown = ["".join(body(stage.source).replace("#", "").split()) in words for stage in record.stages]
            assert shown == [True, True, False][: len(shown)] and "check(" not in prompt
            assert prompt.endswith(f"\ndef solve({record.get('contract_signature')}):\n")
    assert "115747491" in tasks["FA-86501"]["test"] and "115747491" not in tasks["FA-86501"]["prompt"]


def test_text_from_a_record_stays_text_in_a_prompt_and_the_card(tmp_path):
    hostile = "a\rraise SystemExit\x0c\0\ud800 ''' | <b>\\"
    record = published() | {"contract": hostile, "category": hostile}
    record["provenance"]["created_by"] = hostile
    fmap("export", save(tmp_path, record), "-o", tmp_path / "out", "--split", "all=1")
    (task,) = tasks_in(tmp_path / "out")["all"]
    assert [type(node) for node in ast.parse(task["prompt"] + "    pass").body] == [
        ast.Import,
        ast.FunctionDef,
    ]
    assert "max(0" not in task["prompt"] and "<b>" not in (tmp_path / "out/README.md").read_text()


def distinct(serial, family, group):
    record = misbehaving(f"SERIAL = {serial}") | {
        "id": f"FT-{serial}",
        "family": family,
        "evaluation_group": group,
    }
    set_source(record, "attempt", f"SERIAL = {serial}\n" + record["implementations"]["attempt"]["source"])
    return {key: value for key, value in record.items() if value is not None and key != "provenance"}


def test_linked_records_stay_on_one_side_and_unrelated_ones_move_none(tmp_path):
    records = []
    for n in range(0, 50, 5):
        chain = [
            distinct(n, f"a{n}", f"g{n}"),
            distinct(n + 1, f"b{n}", f"g{n}"),
            distinct(n + 2, f"b{n}", None),
        ]
        bridge, far = distinct(n + 3, None, None), distinct(n + 4, None, f"h{n}")
        bridge["implementations"] = {
            "broken": chain[2]["implementations"]["broken"],
            "attempt": far["implementations"]["attempt"],
        }
        records += [far, *chain, bridge]

    def split(some, seed):
        (tmp_path / "all.json").write_text(json.dumps(some))
        fmap("export", tmp_path / "all.json", "-o", tmp_path / "out", "--split", "a=0.5,b=.5", "--seed", seed)
        return sides(tmp_path / "out")

    whole = split(records, 1)
    assert len(whole) == 40 and set(whole.values()) == {"a", "b"}
    assert all(len({whole[f"FT-{n + step}"] for step in (0, 1, 2, 4)}) == 1 for n in range(0, 50, 5))
    assert split(records[24::-1], 1).items() < whole.items() and split(records, 2) != whole


@given(
    st.lists(st.lists(st.tuples(st.sampled_from("12"), st.sampled_from("abcdef")), min_size=1, max_size=3))
)
def test_a_set_is_named_for_its_least_link_in_any_order(records):
    kinship, sets = Kinship(), []
    for links in records:
        kinship.join(links)
        sets = [other for other in sets if other.isdisjoint(links)] + [
            set(links).union(*(other for other in sets if not other.isdisjoint(links)))
        ]
    assert all(kinship.name_of(link) == min(links) for links in sets for link in links)


def test_shares_hold_on_average():
    drawn = [split_of(("1", str(n)), {"train": 0.8, "none": 0, "test": 0.2}, 0) for n in range(5000)]
    assert 920 < drawn.count("test") == 5000 - drawn.count("train") < 1080


def test_the_card_names_the_splits_and_a_new_export_drops_the_old_ones(tmp_path):
    (tmp_path / "mine.jsonl").write_text("")
    for splits in ("old=1", "no=1,empty=0"):
        done = fmap("export", "records/FA-99646.json", "-o", tmp_path, "--split", splits)
    card = (tmp_path / "README.md").read_text()
    assert yaml.safe_load(card.split("---\n")[1])["configs"][0]["data_files"] == [
        {"split": "no", "path": "no.jsonl"}
    ]
    assert (set(tasks_in(tmp_path)), "empty is empty" in done.stderr, "CC0-1.0" in card) == (
        {"mine", "no", "empty"},
        True,
        True,
    )
    (tmp_path / "README.md").write_text("mine")
    assert (fmap("export", "records", "-o", tmp_path).returncode, (tmp_path / "README.md").read_text()) == (
        2,
        "mine",
    )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("README.md", "configs:", "license: mit\nconfigs:"),
        ("README.md", "CC0-1.0", "MIT"),
        ("README.md", "-->\n", "-->\nCite us.\n"),
        ("a.jsonl", '"task_id"', '"ours": 1, "task_id"'),
        ("a.jsonl", "}\n", "}\n{}\n"),
    ],
)
def test_an_export_that_was_edited_is_not_replaced(tmp_path, name, old, new):
    words = ["export", "records/FA-99646.json", "-o", tmp_path, "--split"]
    assert [fmap(*words, "a=1").returncode for _ in range(2)] == [0, 0]
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    done = fmap(*words, "b=1")
    assert (done.returncode, name in done.stderr) == (2, True)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_card_with_no_seal_is_replaced_unless_it_was_edited(tmp_path):
    stored = (ROOT / "tests/samples/card-1.md").read_text()
    cards = [stored + "Cite us.\n", stored.replace("Repair tasks", "Our tasks"), stored]
    for card, status in zip(cards, (2, 2, 0), strict=True):
        (tmp_path / "README.md").write_text(card)
        assert fmap("export", "records/FA-99646.json", "-o", tmp_path).returncode == status
        assert ((tmp_path / "README.md").read_text() == card) == bool(status)


def test_a_file_that_no_export_wrote_is_not_replaced(tmp_path):
    (corpus := tmp_path / "train.jsonl").write_text(content := json.dumps(published()))
    done = fmap("export", corpus, "-o", tmp_path)
    assert (done.returncode, list(tmp_path.iterdir()), corpus.read_text()) == (2, [corpus], content)


def test_a_task_catches_the_exception_class_that_its_prompt_defines(tmp_path):
    checks = "try: check('a', solve(), 'refused')\nexcept Refusal: check('a', 'refused', 'refused')"
    record = case("FT-1", checks, before="class Refusal(Exception): pass", family="f")
    fmap(
        "export",
        save(tmp_path, record | {"contract": "Raise Refusal."}),
        "-o",
        tmp_path / "out",
        "--split",
        "a=1",
    )
    completions = [("FT-1", "    raise Refusal"), ("FT-1", "    raise ValueError")]
    assert through_human_eval(tmp_path / "out/a.jsonl", completions) == [True, False]


def test_faulty_records_are_named_and_the_rest_are_written(tmp_path):
    no_solve = case("FT-1", "check('a', 0, 1)", broken="", family="f")
    reads_n = case("FT-3", "check('a', solve(), 0)", broken="def solve(): return N", family="f")
    corpus = save(tmp_path, published(), published(), {"id": "FT-2"}, no_solve, reads_n)
    done = fmap("export", corpus, "-o", tmp_path / "out")
    assert (done.returncode, done.stderr.count("left out"), list(sides(tmp_path / "out"))) == (
        1,
        4,
        ["FA-99646"],
    )


@pytest.mark.parametrize("splits", ["train=0.5", "../a=1", "a=0.5,A=0.5", "a=2,b=-1", ""])
def test_bad_splits_exit_2(tmp_path, splits):
    assert (
        fmap("export", "records", "-o", tmp_path, "--split", splits).returncode,
        list(tmp_path.iterdir()),
    ) == (2, [])


FULL_DISK = """
import errno
drafts = []
def fill(event, arguments):
    if event == "open" and ".fmap-" in str(arguments[0]):
        drafts.append(arguments[0])
        if len(drafts) == {}:
            raise OSError(errno.ENOSPC, "No space left on device")
sys.addaudithook(fill)
"""


@pytest.mark.slow
@pytest.mark.parametrize("failing", [2, 3])
def test_a_disk_that_fills_leaves_the_old_export_whole(tmp_path, failing):
    corpus = save(tmp_path, *(distinct(n, f"f{n}", None) for n in range(8)))
    words = ["export", corpus, "-o", tmp_path / "out", "--split", "train=0.5,test=0.5", "--seed"]

    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    fmap(*words, 1)
    before = files()
    done = fmap_after(FULL_DISK.format(failing), *words, 2)
    assert (done.returncode, "No space left" in done.stderr, files()) == (3, True, before)
    fmap(*words, 2)
    assert files().keys() == before.keys() and files().items().isdisjoint(before.items())


def test_a_chat_prompt_is_one_message_and_the_rest_of_a_task_is_the_same(tmp_path, exported):
    fenced = case(
        "FT-1",
        "check('a', solve(), 1)",
        before="def helper(): return 1",
        broken="def solve(): return helper() * '````'",
        family="f",
    )
    corpus = save(tmp_path, published(), fenced)
    fmap("export", corpus, "-o", tmp_path / "out", "--split", "a=1", "--chat", "--with-attempt")
    task, other = tasks_in(tmp_path / "out")["a"]
    plain = exported[1]["FA-99646"]
    assert task | {"prompt": None} == plain | {"prompt": None}
    stored = json.loads((ROOT / "tests/samples/chat-tasks-1.jsonl").read_bytes())
    (message,) = task["prompt"]
    assert (message.keys(), message["role"]) == (stored["prompt"][0].keys(), "user")
    wanted = [published()["contract"], "return [s, e]", "max(0, e - base)", "standard library", "Reply with"]
    assert [words for words in wanted if words not in message["content"]] == []
    assert "check(" not in message["content"] and "standard library" in plain["prompt"]
    blocks = [token.content for token in MarkdownIt().parse(other["prompt"][0]["content"]) if token.info]
    assert [ast.parse(block).body[-1].name for block in blocks] == ["helper", "solve", "solve"]


@pytest.mark.parametrize(
    ("train", "test", "share", "is_far"),
    [
        (8, 8, 0.2, True),
        (12, 4, 0.2, False),
        (1, 1, 0.2, False),
        (740, 260, 0.2, False),
        (680, 320, 0.2, True),
        (98, 2, 0.05, True),
        (89, 11, 0.05, True),
        (93, 7, 0.05, False),
    ],
)
def test_which_shares_are_far_from_those_asked_for(train, test, share, is_far):
    assert are_far_from({"a": train, "b": test}, {"a": 1 - share, "b": share}) is is_far


def test_export_warns_of_shares_that_are_far_off(tmp_path):
    corpus = save(tmp_path, *numbered([published()] * 4))
    done = fmap("export", corpus, "-o", tmp_path / "out", "--split", "a=0.5,b=0.5")
    assert (done.returncode, "100%, not 50%" in done.stderr) == (0, True)
    assert fmap("export", corpus, "-o", tmp_path / "out", "--split", "a=1").stderr == ""
