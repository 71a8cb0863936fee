"""`doctor`, `schema`, `--version`, `--help` and completion."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import failuremap
from failuremap.cli.main import fmap as group
from tests.support import pythons
from tests.support.records import ROOT
from tests.support.running import environment, fmap, fmap_after

SCORE = "tests/samples/score-1.json"


def test_doctor_tries_the_sandbox():
    done = fmap("doctor", "--format", "json")
    facts = json.loads(done.stdout)
    assert (done.returncode, facts["healthy"], facts["missing"]) == (0, True, [])
    assert {probe["runner"] for probe in facts["probes"] if probe["holds"]} == {"fork", "spawn"}
    assert "ABI 3" in fmap("doctor", env={"FMAP_LANDLOCK_ABI": "3"}).stdout or facts["landlock_abi"] < 3


def test_doctor_says_what_is_missing():
    done = fmap("doctor", env={"FMAP_LANDLOCK_ABI": "0"})
    assert (done.returncode, "FMAP_LANDLOCK_ABI" in done.stdout, "Tried" in done.stdout) == (3, True, False)
    assert fmap("doctor", env={"FMAP_LANDLOCK_ABI": "some"}).returncode == 2


@pytest.mark.parametrize(("arguments", "name"), [([], "record"), (["report"], "report")])
def test_schema_prints_the_file(arguments, name):
    assert fmap("schema", *arguments).stdout == (ROOT / f"schemas/{name}.schema.json").read_text()


def test_help_groups_the_commands_as_the_manual_does():
    listing = fmap("--help").stdout.partition("Show this message and exit.")[2]
    headings = re.findall(r"^(\w.*):$", listing, re.MULTILINE)
    assert (
        headings
        == re.findall(r"^## (.*)", (ROOT / "docs/commands.md").read_text("utf-8"), re.M)[: len(headings)]
    )
    assert sorted(re.findall(r"^  (\w+)", listing, re.MULTILINE)) == sorted(group.commands)
    assert len(headings) > 5 and "..." not in listing


def test_version():
    assert fmap("--version").stdout == f"fmap {failuremap.__version__}\n"


def imported_by(*arguments):
    lines = fmap(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize(
    ("arguments", "used", "unused"),
    [
        (
            ["--help"],
            "click",
            ["rich", "jsonschema", "fastjsonschema", "failuremap.corpus", "failuremap.sandbox.choice"],
        ),
        (
            ["show", "FA-86501"],
            "rich",
            ["jsonschema", "rfc8785", "ctypes", "failuremap.sandbox.choice", "failuremap.pools"],
        ),
        (["show", "FA-86501", "--format", "json"], "fastjsonschema", ["rich", "pygments"]),
        (
            ["verify", "records/FA-86501.json", "--format", "json"],
            "failuremap.sandbox.choice",
            ["rich", "jsonschema", "zipfile", "failuremap.corpus.splitting"],
        ),
        (["list", "--format", "json"], "failuremap.reading.search", ["rich"]),
        (["diff", "--textconv", "records/FA-86501.json"], "failuremap.gating.diffing", ["rich"]),
        (["compare", SCORE, SCORE, "--format", "json"], "failuremap.evaluating.comparing", ["rich"]),
    ],
)
def test_a_command_imports_only_what_it_uses(arguments, used, unused):
    imported = imported_by(*arguments)
    assert used in imported
    assert imported.isdisjoint(unused)


@pytest.mark.parametrize(
    "module", ["auditing.audit_report", "evaluating.score_report", "evaluating.trying", "verifying.doctor"]
)
def test_what_writes_a_json_report_imports_nothing_that_draws(module):
    program = f"import sys, failuremap.{module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"rich", "pygments", "jinja2", "jsonschema"}.isdisjoint(imported)


def test_verify_loads_few_of_our_modules():
    program = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = fmap_after(program, "verify", "records/FA-86501.json", cwd=ROOT)
    ours = [name for name in done.stderr.split() if name.partition(".")[0] == "failuremap"]
    assert done.returncode == 0 and "failuremap.verifying.verifier" in ours
    assert len(ours) < 80, ours


def test_commands_that_run_nothing_need_no_module_that_windows_lacks():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'resource', 'termios', 'pwd', 'grp']))\n"
        "from failuremap.cli.main import main; "
        "import failuremap.verifying.verifier, failuremap.verifying.doctor; main()"
    )
    for arguments in (["show", "FA-86501"], ["list"], ["schema"]):
        assert (
            subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True).returncode == 0
        )


def test_every_command_and_option_is_in_the_manual_and_has_an_example():
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", manual))
    for name, command in group.commands.items():
        assert f"fmap {name}" in manual and f"fmap {name}" in command.help
        options = [option for parameter in command.params for option in parameter.opts if option[0] == "-"]
        assert set(options) - named == set()


@pytest.mark.parametrize(
    ("words", "offered"),
    [("fmap ver", "verify"), ("fmap verify --runner sp", "spawn"), ("fmap show FA-8", "FA-86501")],
)
def test_bash_completes(words, offered):
    program = f"""
        eval "$(fmap completion bash)"
        COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _fmap_completion fmap; echo "${{COMPREPLY[@]}}"
    """
    env = environment()
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    assert (
        subprocess.check_output([pythons.program("bash"), "-c", program], env=env, text=True)
        == f"{offered}\n"
    )
