"""The action, the hooks and the recipes in the manual, run for real."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import junitparser
import pytest
import yaml

from tests.support import pythons
from tests.support.git import GIT_ENVIRONMENT, Checkout
from tests.support.github import commands, run_action_step
from tests.support.records import ROOT, published
from tests.support.running import environment

pytestmark = pytest.mark.install
WORKFLOW, SCANNING, GITLAB, PRE_COMMIT = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text("utf-8"), re.DOTALL
)
GOOD, BAD = published() | {"id": "FA-1"}, published() | {"id": "FA-2", "checks": 99}


@pytest.fixture
def repo(tmp_path):
    checkout = Checkout.new(tmp_path / "repo")
    checkout.write("records/old.json", published())
    checkout.commit()
    checkout.git("switch", "--create", "topic")
    return checkout


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    """After the action's first step, in a checkout that would like to be run."""
    temp, workspace = tmp_path_factory.mktemp("runner"), tmp_path_factory.mktemp("workspace")
    for name in ("venv", "pip"):
        (workspace / f"{name}.py").write_text("raise SystemExit('the pull request ran')")
    assert subprocess.run([sys.executable, "-m", "venv", "-h"], cwd=workspace, capture_output=True).returncode
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = run_action_step(0, workspace, {"RUNNER_TEMP": str(temp), "PATH": path})
    assert done.returncode == 0, done.stderr
    return temp


def test_the_action(repo, runner_temp):
    def judged(event, **inputs):
        env = {"RUNNER_TEMP": str(runner_temp), "GITHUB_STEP_SUMMARY": str(runner_temp / "summary")}
        done = run_action_step(1, repo.root, env, event=event, inputs=inputs)
        return done.returncode, {place["file"] for _, place, _ in commands(done.stdout)}

    base = repo.git("rev-parse", "main")
    pull_request = {"pull_request": {"base": {"sha": base}}, "before": "f" * 40}
    repo.write("records/good.json", GOOD)
    assert judged(pull_request) == (0, set())
    assert "1 verified" in (runner_temp / "summary").read_text()
    repo.write("more cases/bad.json", BAD)
    for event in (
        pull_request,
        {"merge_group": {"base_sha": base}},
        {"before": base},
        {"before": "0" * 40},
        {},
    ):
        assert judged(event, paths="records\nmore cases\n") == (1, {"more cases/bad.json"})
    (repo.root / "records/old.json").unlink()
    assert judged({}, base="main") == (1, {"records/old.json"})
    assert judged(pull_request, **{"allow-removals": "true", "args": "--format sarif\n-o out.sarif"}) == (
        0,
        set(),
    )
    assert (repo.root / "out.sarif").exists()
    assert judged({}, base="$(touch ran)")[0] == 2 and not (repo.root / "ran").exists()


@pytest.mark.parametrize(
    ("system", "python", "programs"), [("macOS", "python3", "bin"), ("Windows", "python", "Scripts")]
)
def test_the_action_brings_the_engine_elsewhere_and_finds_its_programs(
    repo, tmp_path, system, python, programs
):
    """This Python is Linux's, so its environment is given the folder that it has on Windows."""
    (tools := tmp_path / "tools").mkdir()
    renames = f'mv "$4/bin" "$4/{programs}"' if programs != "bin" else ""
    (tools / python).write_text(f'#!/bin/sh -e\n"{pythons.python("3.12")}" "$@"\n{renames}\n')
    (tools / python).chmod(0o755)
    env = {"RUNNER_OS": system, "RUNNER_TEMP": str(tmp_path / "a b"), "PATH": f"{tools}:{os.environ['PATH']}"}
    env |= {"FMAP_LANDLOCK_ABI": "0", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    installed = run_action_step(0, repo.root, env)
    assert installed.returncode == 0, installed.stderr
    venv = tmp_path / "a b/fmap-action"
    (venv / "bin/fmap").rename(venv / programs / "fmap")
    repo.write("records/good.json", GOOD)
    done = run_action_step(1, repo.root, env, inputs={"base": "main"})
    assert (done.returncode, "1 verified" in done.stdout, "WebAssembly" in done.stderr) == (0, True, True)


def test_the_action_takes_paths_and_options_as_they_are_written(repo, runner_temp):
    repo.write("a *\\b/good.json", GOOD)
    repo.write("other.xml", b"")
    inputs = {"base": "main", "paths": "\n \t\na *\\b", "args": "  --format\tjson\n-o *.xml "}
    done = run_action_step(1, repo.root, {"RUNNER_TEMP": str(runner_temp)}, inputs=inputs)
    assert (done.returncode, json.loads((repo.root / "*.xml").read_bytes())["summary"]["verified"]) == (0, 1)


def test_the_workflow_runs_in_a_merge_queue():
    assert "merge_group" in yaml.safe_load(WORKFLOW)[True]  # YAML 1.1 reads `on` so


def action(checkout, runner_temp, event):
    done = run_action_step(1, checkout.root, {"RUNNER_TEMP": str(runner_temp)}, event=event)
    return done.returncode, done.stdout.splitlines()[-1].partition(":")[0]


def test_the_action_compares_a_pull_request_with_what_it_was_merged_into(repo, runner_temp):
    base = {"base": {"sha": repo.git("rev-parse", "main")}}
    repo.write("records/good.json", GOOD)
    head = {"head": {"sha": repo.commit()}}
    repo.git("switch", "main")
    repo.git("rm", "records/old.json")
    repo.commit()
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    assert action(repo, runner_temp, {"pull_request": base}) == (1, "2 records")
    assert action(repo, runner_temp, {"pull_request": base | head}) == (0, "1 record")


def test_the_action_after_a_force_push(repo, runner_temp, tmp_path):
    repo.git("switch", "main")
    repo.git("mv", "records", "corpus")
    repo.write("fmap.toml", b'paths = ["corpus"]')
    repo.commit()
    replaced = repo.commit()
    repo.git("reset", "--hard", "HEAD~")
    repo.write("corpus/good.json", GOOD)
    repo.commit()
    repo.git("clone", repo.root.as_uri(), tmp_path / "clone")
    clone = Checkout(tmp_path / "clone")
    assert clone.fmap("gate", "--base", replaced).returncode == 2
    assert action(clone, runner_temp, {"before": replaced}) == (0, "1 record")
    assert action(clone, runner_temp, {"before": "f" * 40}) == (0, "2 records")


def test_the_action_gates_the_paths_of_both_sides_and_annotates_looser_settings(repo, runner_temp):
    repo.write("fmap.toml", b'paths = ["more"]')
    repo.write("more/bad.json", BAD)
    done = run_action_step(1, repo.root, {"RUNNER_TEMP": str(runner_temp)}, event={}, inputs={"base": "main"})
    annotations = {(level, place["file"]) for level, place, _ in commands(done.stdout)}
    assert (done.returncode, annotations) == (1, {("error", "more/bad.json"), ("warning", "fmap.toml")})


def test_the_code_scanning_job_uploads_only_a_report_of_the_whole_corpus(repo, runner_temp):
    def scanned(**changes):
        env = environment(PATH=f"{runner_temp}/fmap-action/bin:{os.environ['PATH']}", **changes)
        env["RUNNER_TEMP"] = str(runner_temp)
        return subprocess.run(["bash", "-ec", scan["run"]], cwd=repo.root, env=env).returncode

    workflow = yaml.safe_load(SCANNING)
    *_, scan, upload = workflow["jobs"]["scan"]["steps"]
    repo.write("records/bad.json", BAD)
    assert (workflow["permissions"]["security-events"], scanned(), scanned(FMAP_LANDLOCK_ABI="0")) == (
        "write",
        0,
        1,
    )
    path = Path(upload["with"]["sarif_file"].replace("${{ runner.temp }}", str(runner_temp)))
    (run,) = json.loads(path.read_bytes())["runs"]
    assert (run["properties"]["summary"]["records"], run["results"][0]["ruleId"]) == (2, "inconsistent")


def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(repo):
    def complaints(workflow):
        repo.write(".github/workflows/records.yml", workflow.encode())
        return subprocess.run([pythons.program("actionlint")], cwd=repo.root, capture_output=True).stdout

    shutil.copy(ROOT / "action.yml", repo.root)
    local = WORKFLOW.replace("OWNER/failuremap@REF", "./")
    assert complaints(WORKFLOW) == complaints(local + "        with: {paths: cases}\n") == b""
    assert complaints(SCANNING) == b""
    assert b"pathz" in complaints(local + "        with: {pathz: cases}\n")


def test_the_gitlab_job(project, repo, runner_temp, tmp_path):
    repo.write("records/bad.json", BAD)
    repo.commit()
    repo.git("clone", repo.root, tmp_path / "job")
    job = yaml.safe_load(GITLAB)["records"]
    variables = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "FMAP_SOURCE": f"git+{project.root.as_uri()}"}
    env = environment(PATH=f"{runner_temp}/fmap-action/bin:{os.environ['PATH']}", **variables)
    done = subprocess.run(["bash", "-ec", "\n".join(job["script"])], cwd=tmp_path / "job", env=env)
    (suite,) = junitparser.JUnitXml.fromfile(str(tmp_path / "job" / job["artifacts"]["reports"]["junit"]))
    assert (done.returncode, [(case.name, case.is_passed) for case in suite]) == (1, [("FA-2", False)])


def test_the_hooks(project, repo, tmp_path):
    def failed_hooks():
        repo.git("add", "--all")
        env = environment(PRE_COMMIT_HOME=str(tmp_path / "hooks"), **GIT_ENVIRONMENT)
        done = subprocess.run(
            [sys.executable, "-m", "pre_commit", "run"],
            cwd=repo.root,
            env=env,
            capture_output=True,
            text=True,
        )
        failed = re.findall(r"- hook id: (\S+)\n(?:- duration: .*\n)?- exit code: 1\n", done.stdout)
        assert done.returncode == bool(failed), done.stdout + done.stderr
        assert ("timeout rises" in done.stdout) == (repo.root / "fmap.toml").exists()
        return failed

    config = PRE_COMMIT.replace("URL", str(project.root)).replace("REF", project.git("rev-parse", "HEAD"))
    repo.write(".pre-commit-config.yaml", (config + "      - id: fmap-verify\n").encode())
    repo.write("records/a good one.json", GOOD)
    repo.write("package.json", {})
    assert failed_hooks() == []
    repo.write("fmap.toml", b"timeout = 20")
    assert failed_hooks() == []
    bad = repo.write("records/bad.JSON", BAD)
    assert failed_hooks() == ["fmap-gate", "fmap-verify"]
    bad.unlink()
    bad = repo.write("records/deep.er/FA-2.gz", gzip.compress(json.dumps(BAD).encode()))
    assert failed_hooks() == ["fmap-gate", "fmap-verify"]
    bad.unlink()
    repo.write("records/notes.txt.gz", gzip.compress(b"no record"))
    (repo.root / "records/old.json").unlink()
    assert failed_hooks() == ["fmap-gate"]
    assert all(
        hook["require_serial"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    )
