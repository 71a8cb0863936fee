"""The gate, when a change touches the settings."""

import json

import jsonschema
import junitparser
import pytest

from tests.support.git import GIT_ENVIRONMENT, Checkout
from tests.support.github import commands
from tests.support.records import ROOT, published

GOOD, FAULTY = published(), published() | {"id": "FA-2", "checks": 99}
KNOWN = 'known_failures.FA-2 = {{code = {}, reason = "r"}}'


def on_a_branch(tmp_path, files):
    repo = Checkout.new(tmp_path)
    repo.write("records/a/good.json", GOOD)
    repo.write("records/b/good.json", published("FA-86501"))
    change(repo, files)
    repo.commit()
    repo.git("switch", "--create", "topic")
    return repo


def change(repo, files):
    for name, content in files.items():
        if content is None:
            (repo.root / name).unlink()
        else:
            repo.write(name, content.encode() if isinstance(content, str) else content)


def loosened(repo, *words, **options):
    report = repo.gate_report("--repeat", "1", *words, **options)[1]
    findings = report.get("settings", {"findings": []})["findings"]
    assert {finding["code"] for finding in findings} <= {"loosened"}
    return [finding["message"] for finding in findings]


@pytest.mark.parametrize("before", [{}, {"fmap.toml": 'paths = ["records"]'}], ids=["no settings", "paths"])
@pytest.mark.parametrize("is_old", [False, True], ids=["new file", "old file"])
def test_a_record_that_paths_brings_in_is_judged(tmp_path, before, is_old):
    repo = on_a_branch(tmp_path, before | ({"more/bad.json": FAULTY} if is_old else {}))
    repo.write("more/bad.json", FAULTY)
    assert repo.gate() == []
    change(repo, {"fmap.toml": 'paths = ["records", "more"]'})
    assert repo.gate() == [("FA-2", {"inconsistent"})]


def test_a_given_path_wins_but_what_it_misses_is_reported(tmp_path):
    repo = on_a_branch(tmp_path, {})
    change(repo, {"pyproject.toml": '[tool.fmap]\npaths = ["records", "more"]', "more/bad.json": FAULTY})
    assert loosened(repo, "records") == [
        "paths gains more, which this gate did not judge, as it was given records"
    ]
    assert loosened(repo, "records", "more/") == loosened(repo) == []
    assert "FA-2" in repo.fmap("diff", "--base", "main").stdout


def test_a_dropped_path_is_still_gated_and_a_moved_corpus_passes(tmp_path):
    repo = on_a_branch(tmp_path, {"fmap.toml": 'paths = ["records"]\nstrict = true'})
    change(repo, {"fmap.toml": 'paths = ["records/a"]\nstrict = true', "records/b/bad.json": FAULTY})
    assert repo.gate() == [("FA-2", {"inconsistent"})]
    change(repo, {"fmap.toml": 'paths = ["corpus"]\nstrict = true', "records/b/bad.json": None})
    repo.git("mv", "records", "corpus")
    assert (repo.gate(), loosened(repo)) == ([], [])


def test_a_branch_is_not_blamed_for_what_the_base_has_done_since(tmp_path):
    repo = on_a_branch(tmp_path, {"fmap.toml": "timeout = 20", "old/bad.json": FAULTY})
    repo.git("switch", "main")
    change(repo, {"fmap.toml": 'strict = true\npaths = ["records", "old", "new"]', "new/a.json": FAULTY})
    repo.commit()
    repo.git("switch", "topic")
    assert (repo.gate(), loosened(repo)) == ([], [])


def test_a_mistyped_path_in_the_settings_is_refused_and_can_be_mended(tmp_path):
    repo = on_a_branch(tmp_path, {"fmap.toml": 'paths = ["records", "mroe"]'})
    done = repo.fmap("gate", "--base", "main")
    assert (done.returncode, "mroe: no such file" in done.stderr) == (2, True)
    change(repo, {"fmap.toml": 'paths = ["records"]'})
    assert repo.gate() == []


@pytest.mark.parametrize(
    ("before", "after", "starts"),
    [
        ("", 'paths = ["records/a"]', ["paths drops records for records/a"]),
        ('paths = ["records/a", "records/b"]', 'paths = ["records/a"]', ["paths drops records/b"]),
        ('paths = ["records", "records/.x"]', "", ["paths drops records/.x"]),
        (
            "timeout = 5\nrepeat = 3\nstrict = true",
            'memory = "2G"',
            [
                "timeout rises from 5 s to 10 s",
                "memory rises",
                "repeat falls from 3 to 1 for verify",
                "strict",
            ],
        ),
        ("", "repeat = 2", ["repeat falls from 5 to 2 for gate"]),
        (
            KNOWN.format('"crash"') + '\nretired.FA-7 = "r"',
            KNOWN.format('["crash", "stdout"]') + '\nretired.FA-99646 = "r"',
            ["known_failures lets FA-2 fail with stdout:", "retired gains FA-99646", "retired loses FA-7"],
        ),
        (
            'paths = ["records/a", "records/b/good.json"]\ntimeout = 20\n' + KNOWN.format('"crash"'),
            'memory = "512M"\nrepeat = 5\nstrict = true',
            [],
        ),
    ],
)
def test_each_loosening_is_reported_and_nothing_else_is(tmp_path, before, after, starts):
    repo = on_a_branch(tmp_path, {"fmap.toml": before, "records/.x/notes": ""})
    change(repo, {"fmap.toml": after})
    found = loosened(repo)
    assert [message[: len(start)] for message, start in zip(found, starts, strict=True)] == starts


STRICT, IN_PYPROJECT = {"fmap.toml": "strict = true"}, {"pyproject.toml": "[tool.fmap]\nstrict = true"}


@pytest.mark.parametrize(
    ("before", "after", "file"),
    [
        (STRICT, {"fmap.toml": None}, "../fmap.toml"),
        (STRICT, {"fmap.toml": None, "docs/fmap.toml": "strict = true"}, "../fmap.toml"),
        (STRICT, {"records/pyproject.toml": "[tool.fmap]"}, "pyproject.toml"),
        (IN_PYPROJECT, {"fmap.toml": ""}, "../fmap.toml"),
        (IN_PYPROJECT, {"pyproject.toml": "[tool.other]\nstrict = true"}, "../pyproject.toml"),
        (STRICT, {"fmap.toml": None} | IN_PYPROJECT, None),
    ],
    ids=[
        "deleted",
        "moved away",
        "shadowed from below",
        "shadowed",
        "table renamed",
        "moved with its values",
    ],
)
def test_settings_are_compared_wherever_they_stand(tmp_path, before, after, file):
    change(repo := on_a_branch(tmp_path, before), after)
    status, report = repo.gate_report(".", cwd=repo.root / "records")
    assert (status, report.get("settings", {}).get("path")) == (int(bool(file)), file)


def test_retiring_and_deleting_a_record_passes_under_strict(tmp_path):
    repo = on_a_branch(tmp_path, STRICT)
    change(repo, {"fmap.toml": 'strict = true\nretired.FA-99646 = "r"', "records/a/good.json": None})
    assert (repo.gate(), loosened(repo)) == ([], [])


@pytest.mark.parametrize("strict", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_format_reports_it_and_counts_no_record(tmp_path, strict):
    change(repo := on_a_branch(tmp_path / "repo", {}), {"fmap.toml": "timeout = 60"})
    env = GIT_ENVIRONMENT | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    shown, level = {}, "error" if strict else "warning"
    for form in ("text", "json", "jsonl", "junit", "sarif", "github"):
        done = repo.fmap("gate", "--base=main", "--format", form, *["--strict"] * strict, env=env)
        assert (done.returncode, "timeout rises from 10 s to 60 s" in done.stdout) == (strict, True), form
        shown[form] = done.stdout
    report = json.loads(shown["json"])
    jsonschema.validate(report, json.loads((ROOT / "schemas/report.schema.json").read_bytes()))
    assert (report["records"], report["summary"]["records"]) == ([], 0)
    assert json.loads(shown["jsonl"]) == report["settings"]
    (suite,) = junitparser.JUnitXml.fromstring(shown["junit"].encode())
    assert (suite.tests, suite.failures, [case.is_passed for case in suite]) == (1, strict, [not strict])
    (run,) = json.loads(shown["sarif"])["runs"]
    assert (run["results"][0]["level"], run["invocations"][0]["exitCode"]) == (level, strict)
    assert [(kind, place["file"]) for kind, place, _ in commands(shown["github"])] == [(level, "fmap.toml")]
    assert all(
        "; the settings are loosened" in text for text in (shown["text"], (tmp_path / "summary").read_text())
    )
    assert loosened(repo, "--no-settings") == []
