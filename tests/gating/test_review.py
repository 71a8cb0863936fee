"""`fmap diff`, and what the gate tells a reviewer."""

import copy
import json
import os
import re
import subprocess
from functools import cache

import pytest
from markdown_it import MarkdownIt

from tests.support.git import GIT_ENVIRONMENT, Checkout
from tests.support.github import commands
from tests.support.records import ROOT, published, save, set_source
from tests.support.repairs import case
from tests.support.running import FMAP, codes, environment, fmap, watched

OLD = published()
CHECKS = "check('one', solve(N), [2, 3, 4][N - 1])\ncheck('two', solve(0), 1)\ncheck('three', 7, 7)"
BROKEN, FIXED = "def solve(x):\n    return x", "def solve(x):\n    return x + 1"


@cache
def version(checks=CHECKS, fixed=FIXED, **fields):
    fields = {"sha256": "1" * 64, "oracle": "def valid(x): return True"} | fields
    return case("FT-1", checks, broken=BROKEN, fixed=fixed, **fields)


@pytest.fixture
def repo(tmp_path):
    checkout = Checkout.new(tmp_path / "repo")
    checkout.write("records/a.json", version() | {"sha256": "0" * 64})
    checkout.write("records/old.json", OLD)
    checkout.commit()
    return checkout


def diff(folder, old, new, **options):
    return fmap("diff", *sorted(save(folder, old, new).iterdir()), **options)


def changed_lines(text):
    return [line.strip() for line in text.splitlines() if re.match(r"    [-+~]", line)]


def test_a_diff_has_prose_common_edits_checks_and_recordings(tmp_path):
    checks = CHECKS.replace("'two', solve(0), 1", "'two', solve(1), 2").replace(
        "'three', 7, 7", "'four', 8, 8"
    )
    new = version(checks, fixed=FIXED + " + 0", contract="Return two. Always.")
    done = diff(tmp_path, version(), new)
    lines = changed_lines(done.stdout)
    assert done.returncode == 0 and "source of all stages (broken, attempt, fixed)" in done.stdout
    for line in (
        "+ Always.",
        "+ check('four', 8, 8)",
        "+     return x + 1 + 0",
        "~ changed 'two': it expected 1, and now expects 2",
        "- lost 'three' expects 7",
        "+ added 'four' expects 8",
        "+ pass 'two' gives 2",
    ):
        assert lines.count(line) == 1, line


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, (*path, key))
    else:
        yield path, value


def test_an_edit_to_any_value_is_shown_in_short_lines(tmp_path):
    edited = []
    for path, value in leaves(OLD):
        if path[-1] not in ("id", "elapsed_ms"):
            holder = record = copy.deepcopy(OLD) | {"id": f"FT-{len(edited)}"}
            for step in path[:-1]:
                holder = holder[step]
            if isinstance(value, str):
                holder[path[-1]] = (
                    value[: len(value) // 2]
                    + "f" * (value[len(value) // 2 :][:1] != "f")
                    + value[len(value) // 2 + 1 :]
                )
            else:
                holder[path[-1]] = not value if isinstance(value, bool) else value + 1
            edited.append(record)
    (tmp_path / "old.json").write_text(json.dumps([OLD | {"id": record["id"]} for record in edited]))
    (tmp_path / "new.json").write_text(json.dumps(edited))
    shown = fmap("diff", tmp_path / "old.json", tmp_path / "new.json").stdout.split("\n\n")[:-1]
    assert len(shown) == len(edited) > 100
    assert all(changed_lines(text) and "only in how" not in text for text in shown)


def test_a_long_line_is_cut_to_its_change(tmp_path):
    done = diff(tmp_path, *(OLD | {"method": f"{'a' * 999}{mark}{'b' * 999}"} for mark in "XY"))
    assert [("aXb" in line, "aYb" in line, len(line) < 200) for line in changed_lines(done.stdout)] == [
        (True, False, True),
        (False, True, True),
    ]


def test_a_diff_runs_nothing_and_takes_pipes_and_other_ids(tmp_path):
    new = save(tmp_path, OLD | {"id": "FA-1"}) / "00000.json"
    done, started = watched("subprocess.Popen", "diff", "-", new, input=json.dumps(OLD))
    assert (changed_lines(done.stdout), started) == (["- FA-99646", "+ FA-1"], [])
    assert watched("subprocess.Popen", "verify", new)[1]


def test_a_diff_with_a_base_goes_on_past_bad_input(repo):
    assert (repo.fmap("diff", "--base", "HEAD").stdout, repo.fmap("diff", "records").returncode) == ("", 2)
    repo.write("records/a.json", version() | {"implementations": 3})
    repo.write("records/cut.json", b"{")
    repo.write("records/old.json", OLD | {"id": "FA-1"}, indent=1)
    done = repo.fmap("diff", "--base", "HEAD")
    assert re.findall(r"^(\w+) +(\S+)", done.stdout, re.MULTILINE) == [
        ("changed", "FT-1"),
        ("new", "FA-1"),
        ("removed", "FA-99646"),
    ]
    assert done.returncode == 1 and "records/cut.json:1: unreadable" in done.stderr


def test_the_manuals_two_lines_set_git_diff_up(repo):
    (lines,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL)
    env = environment(PATH=f"{os.path.dirname(FMAP[0])}:{os.environ['PATH']}", **GIT_ENVIRONMENT)
    source = OLD["implementations"]["broken"]["source"].replace("[s,e]", "[e,s]")
    repo.write("records/old.json", set_source(published(), "broken", source))
    assert max(map(len, repo.git("diff").splitlines())) > 2000
    text = subprocess.check_output(["sh", "-ec", lines + "git diff -U0"], cwd=repo.root, env=env, text=True)
    assert re.findall(r"^[-+] .*", text, re.MULTILINE) == ["-      return [s,e]", "+      return [e,s]"]
    done = repo.fmap("diff", "--textconv", repo.write("notes.md", b"# Notes\x1b[2J\n"))
    assert (done.returncode, "# Notes\\x1b[2J" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ({"checks": CHECKS.replace("three", "3") + "\ncheck('more', 1, 1)"}, []),
        ({"checks": CHECKS.split("\n")[0], "fixed": None}, ["2 of its 3 checks", "stage 'fixed'"]),
        ({"oracle": "none"}, ["oracle"]),
        ({"checks": CHECKS.replace("[2, 3, 4]", "[2, 3]")}, ["variant N = 3"]),
        ({"checks": CHECKS.replace("solve(N), [2, 3, 4][N - 1]", "solve(1), 2")}, ["variant N = 2, 3"]),
        (
            {"checks": CHECKS.replace("check('three", "if N < 3: check('three")},
            ["checks of the variant N = 3"],
        ),
    ],
)
def test_a_record_that_loses_something_is_weakened(repo, changes, lost):
    repo.write("records/a.json", version(**changes))
    status, report = repo.gate_report("--strict", "--repeat", "1")
    (row,) = report["records"]
    assert (status, row["change"], codes(row)) == (bool(lost), "changed", set())
    assert [item["code"] for item in row["findings"]] == ["weakened"] * len(lost)
    assert all(words in item["message"] for words, item in zip(lost, row["findings"], strict=True))


def renamed(name, **fields):
    record = published() | {"id": name, "provenance": {}} | fields
    for stage, script in OLD["implementations"].items():
        set_source(record, stage, re.sub(r"\bspan\b", "pair", script["source"]) + "# Mine.\n")
    return record


def test_a_copy_in_another_family_and_group_is_a_near_duplicate(repo):
    def warned(*records):
        repo.write("records/new.json", records)
        rows = repo.gate_report("--repeat", "1")[1]["records"]
        assert all(item["code"] == "near-duplicate" for row in rows for item in row["findings"])
        return [(row["change"], [item["message"].split()[12] for item in row["findings"]]) for row in rows]

    assert warned(renamed("FA-1", family="f"), renamed("FA-2", family="g")) == [("new", [])] * 2
    stranger = renamed("FA-1", family="f", evaluation_group="g")
    assert warned(stranger) == [("new", ["FA-99646"])]
    repo.git("rm", "records/old.json")
    (repo.root / "records/new.json").unlink()
    repo.commit()
    assert warned(stranger, renamed("FA-2")) == [("new", ["FA-2"]), ("new", ["FA-1"])]


def test_export_keeps_near_duplicates_on_one_side(tmp_path):
    def splits_used(records):
        fmap("export", save(tmp_path, *records), "-o", tmp_path / "out", "--split", "a=0.5,b=0.5")
        return sum(bool(path.read_text()) for path in tmp_path.glob("out/*.jsonl"))

    def with_line(line, n):
        record = renamed(f"FT-{n}", family=f"f{n}", evaluation_group=f"g{n}")
        for stage, script in record["implementations"].items():
            set_source(record, stage, f"{line.format(n)}\n{script['source']}")
        return record

    assert splits_used(with_line("name = 'text {}'", n) for n in range(8)) == 2
    assert splits_used(with_line("name{} = 'text'", n) for n in range(8)) == 1


def test_the_report_and_the_summary_carry_diffs_and_allowed_removals(repo, tmp_path):
    hostile = "```\n::error::x\n<script>\x1b[2J\n" + "".join(f"line {n}\n" for n in range(300))
    repo.write("records/a.json", version() | {"abstract": hostile})
    (repo.root / "records/old.json").unlink()
    assert [row["change"] for row in repo.gate_report("--repeat", "1")[1]["records"]] == [
        "changed",
        "removed",
    ]
    env = GIT_ENVIRONMENT | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    done = repo.fmap("gate", "--base=HEAD", "--repeat=1", "--allow-removals", "--format=github", env=env)
    page = MarkdownIt().render((tmp_path / "summary").read_text())
    assert (done.returncode, commands(done.stdout), "<script>" in page) == (0, [], False)
    for text in (done.stdout, page):
        assert "+ line 100" in text and "line 299" not in text and "fmap diff shows them whole" in text
        assert "FA-99646  records/old.json  allowed by --allow-removals" in text and "\x1b" not in text
