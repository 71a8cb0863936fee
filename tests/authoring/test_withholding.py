"""`pack --withhold-fixed` publishes nothing that gives the repair away, then or later."""

import json
import re
import shutil
import textwrap

import pytest

from failuremap.authoring.withholding import InseparableError, open_form, without_solve
from tests.support.git import Checkout
from tests.support.records import ROOT
from tests.support.running import fmap

ORACLE = '''\
"""The secret is to round up."""
from __future__ import annotations
import functools, secret_module
from math import ceil as secret_ceil, isfinite
MOST, SECRET_STEP = 100, 1
SIZES, RULES = [], []

def fill(): SIZES.extend(range(1, 4))
fill()

def rule(function):
    RULES.append(function)
    return function

@rule
def is_small(items):
    # as the contract says
    return items <= MOST

@functools.cache
def secret_helper(items, per_page):
    return min(secret_ceil(items / per_page), MOST) * SECRET_STEP

@functools.cache
def secret_spare(items): return MOST

# The secret again.
def solve(items, per_page):
    return secret_helper(items, per_page)
assert solve(1, 1) == 1, "secret"
for secret in SIZES: print(solve(secret, 1))
if __name__ == "__main__": print(secret_spare(SIZES))

def valid(items, per_page):
    return isfinite(items) and per_page in SIZES and all(check(items) for check in RULES)

def observe(solve, items, per_page):
    return [solve(items, per_page)]
'''
VALID = "def valid(items, per_page):\n    return items >= 0 < per_page\n"
SOLVE = "def solve(items, per_page):\n    return (items + per_page - 1) // per_page\n"


@pytest.fixture
def case(tmp_path):
    return shutil.copytree(ROOT / "tests/samples/case-1", tmp_path / "case")


def test_an_oracle_loses_its_solve_and_all_that_the_rest_does_not_need():
    rest = without_solve(ORACLE)
    assert not re.search("(?i)secret|functools", rest) and "# as the contract says" in rest
    exec(rest, names := {})
    assert [names["valid"](*call) for call in ((5, 2), (101, 2), (5, 9))] == [True, False, False]
    assert names["observe"](max, 1, 2) == [2] and "solve" not in names
    assert [without_solve(text) for text in (rest, f"# Ours.\n{VALID}", SOLVE)] == [
        rest,
        f"# Ours.\n{VALID}",
        "",
    ]


@pytest.mark.parametrize(
    ("oracle", "cause"),
    [
        (f"{SOLVE}def valid(a, b): return solve(a, b) < 9", "line 3 uses"),
        (f"{SOLVE}def small(a): return solve(a, 1)\ndef inputs(random): yield small(1), 1", "line 3 uses"),
        (f"{SOLVE}right = solve\ndef observe(solve, a): return solve(a) == right(a)", "line 3 uses"),
        (f"{SOLVE}def valid(a): return globals()['solve'](a)", "through globals"),
        (f"if True:\n{textwrap.indent(SOLVE + VALID, ' ')}", "defines solve along with"),
        ("def f(a): return a\nsolve = f\ndef valid(a): return f(a)", "is only f"),
        ("def f(a): return a\ndef solve(a): return f(a)\ndef valid(a): return f(a)", "is only f"),
        (
            f"{SOLVE}T = []\ndef fill(): T.append(solve(1, 1))\nfill()\ndef valid(a): return a in T",
            "line 4 uses",
        ),
        (f"{SOLVE}def valid(:", "line 3 cannot be parsed"),
    ],
)
def test_an_oracle_that_cannot_do_without_its_solve_is_refused(oracle, cause):
    with pytest.raises(InseparableError, match=cause):
        without_solve(oracle)


def test_a_withheld_repair_comes_back_only_when_that_is_asked_for(case):
    out = case.parent / "record.json"
    (case / "oracle.py").write_text(f"{SOLVE}def valid(items, per_page): return solve(items, per_page) < 9")
    done = fmap("pack", case, "-o", out, "--withhold-fixed")
    assert (done.returncode, "oracle.py: its solve cannot be" in done.stderr, out.exists()) == (
        1,
        True,
        False,
    )
    (case / "oracle.py").write_text(SOLVE + VALID)
    assert "oracle.solve" in fmap("pack", case, "-o", out, "--withhold-fixed").stdout
    withheld = out.read_text()
    assert json.loads(withheld)["oracle"] == VALID
    for flags in ([], ["--withhold-fixed", "--publish-fixed"]):
        done = fmap("pack", case, "-o", out, *flags)
        assert (done.returncode, "--publish-fixed" in done.stderr, out.read_text()) == (2, True, withheld)
    (case / "fixed.py").rename(aside := case.parent / "fixed.py")
    assert "would publish repair, oracle.solve" in fmap("pack", case, "-o", out).stderr
    aside.rename(case / "fixed.py")
    assert fmap("pack", case, "-o", out, "--publish-fixed").returncode == 0
    assert {"fixed"} <= json.loads(out.read_text())["implementations"].keys()


def test_a_case_that_says_it_withholds_is_not_published_to_another_place_either(case):
    with (case / "case.toml").open("a") as file:
        file.write("\n[member_only]\n")
    done = fmap("pack", case, "-o", "-")
    assert (done.returncode, done.stdout, "case.toml withholds" in done.stderr) == (2, "", True)


@pytest.mark.slow
def test_nothing_of_the_commit_that_fixed_a_bug_is_published(tmp_path):
    project = Checkout.new(tmp_path)
    for body, message in (
        ("a // b", "Add pages"),
        ("-(-a // b)", "Round upwards\n\nNegate twice, for a ceiling."),
    ):
        (tmp_path / "m.py").write_text(f"def pages(a, b):\n    return {body}\n")
        project.git("add", ".")
        project.git("commit", "--message", message)
    (tmp_path / "calls").write_text("[[11, 10], 2]\n[[10, 10], 1]\n[[1, 3], 1]\n")
    sources = ["--broken", "HEAD^:m.py", "--fixed", "HEAD:m.py", "--calls", "calls"]
    assert fmap("new", "case", "--function", "pages", *sources, cwd=tmp_path).returncode == 0
    secrets = ["upwards", "Negate", "-(-a", *project.git("rev-list", "HEAD").split()]
    whole = fmap("pack", "case", "-o", "-", cwd=tmp_path).stdout
    assert [secret for secret in secrets if secret not in whole] == []
    assert fmap("pack", "case", "-o", "open.json", "--withhold-fixed", cwd=tmp_path).returncode == 0
    withheld = (tmp_path / "open.json").read_text()
    assert [secret for secret in secrets if secret in withheld] == []
    assert fmap("verify", "open.json", "--strict", cwd=tmp_path).returncode == 0
    fmap("unpack", "open.json", "again", cwd=tmp_path)
    for flags in ([], ["--withhold-fixed"]):
        assert json.loads(fmap("pack", "again", "-o", "-", *flags, cwd=tmp_path).stdout) == json.loads(
            withheld
        )


DRAFTED = {
    "title": "pages: Round up",
    "root_cause": "Negate twice, so that the division\ngives a ceiling.",
    "commit_message": "Round up\n\nNegate twice, so that the division gives a ceiling.",
    "provenance": {"repository": "ours", "commit": "b", "broken_commit": "a"},
    "implementations": {"broken": {}, "fixed": {}, "other": {}},
    "verification": {"broken": {"passed": False}, "fixed": {"passed": True}, "other": {"passed": True}},
}


@pytest.mark.parametrize(
    ("changes", "replaced"),
    [
        ({}, ["title", "root_cause"]),
        ({"title": "Pages are lost", "root_cause": "It floors. So that the division gives"}, ["root_cause"]),
        ({"title": "To count pages, round up.", "root_cause": "The division floors."}, ["title"]),
        ({"commit_message": None}, ["title", "root_cause"]),
        ({"commit_message": None, "title": "Pages are lost"}, ["root_cause"]),
        ({"commit_message": ""}, []),
        ({"commit_message": None, "provenance": {}}, []),
    ],
)
def test_the_authors_own_words_stay_and_the_commits_go(changes, replaced):
    record = {key: value for key, value in (DRAFTED | changes).items() if value is not None}
    result = open_form(record, None)
    assert [name for name in ("title", "root_cause") if result[name] != record[name]] == replaced
    assert set(replaced) <= set(result["member_only"]["fields"]) and "commit_message" not in result


def test_a_further_stage_that_passes_is_a_repair_too():
    result = open_form(DRAFTED, {"stages": ["fixed"], "fields": ["theirs"]})
    assert list(result["implementations"]) == list(result["verification"]) == ["broken"]
    assert result["member_only"]["stages"] == ["fixed", "other"]
    assert {"theirs", "implementations.other", "provenance.commit"} <= set(result["member_only"]["fields"])
