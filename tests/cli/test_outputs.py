"""What a command may replace, and what it says when there is no room to write."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from failuremap.cli.main import fmap as group
from failuremap.writing.destinations import could_have_written
from tests.support import pythons
from tests.support.git import Checkout
from tests.support.records import ROOT, numbered, published, save
from tests.support.running import FMAP, fmap, watched

SAMPLES = ROOT / "tests/samples"
RECORD = ROOT / "records/FA-99646.json"
WORDS = {
    "verify": ["corpus"],
    "gate": ["corpus", "--base", "HEAD", "--repeat", "1"],
    "audit": ["corpus", "--oracles", "oracles"],
    "harden": ["corpus", "--oracles", "oracles"],
    "score": ["samples.jsonl", "--records", "corpus", "--no-variants"],
    "compare": [SAMPLES / "score-1.json"] * 2,
    "capture": ["module:double", "--", sys.executable, "-c", "import module; module.double(1)"],
    "pack": [SAMPLES / "case-1"],
    "import": [SAMPLES / "FA-11651.txt"],
}
STORED = {
    "report-1.json": {"verify", "gate"},
    "audit-1.json": {"audit"},
    "score-1.json": {"score"},
    "compare-1.json": {"compare"},
    "extra-1.jsonl": {"harden"},
    "calls-1.jsonl": {"capture"},
}
ORACLE = """\
def valid(base, span): return type(base) is int and len(span) == 2
def solve(base, span): return [span[0] - base, span[1] - base]
"""


@pytest.fixture
def project(tmp_path):
    Checkout.new(root := tmp_path / "project").commit()
    for folder in ("corpus", "oracles"):
        (root / folder).mkdir()
    shutil.copy(RECORD, root / "corpus")
    (root / "oracles/FA-99646.py").write_text(ORACLE)
    (root / "module.py").write_text("def double(x):\n    return 2 * x\n")
    (root / "fmap.toml").write_text("# Ours.\n")
    (root / "samples.jsonl").write_text(json.dumps({"task_id": "FA-99646", "solution": "No."}) + "\n")
    return root


def formats_of(command):
    choices = (option.type.choices for option in group.commands[command].params if option.name == "form")
    return [["--format", form] for form in next(choices, ())] or [[]]


def test_every_command_with_an_output_is_held_to_the_rule():
    with_one = {name for name, item in group.commands.items() if any("-o" in own.opts for own in item.params)}
    assert with_one == {*WORDS, "export", "mine", "site"}  # those write folders, and have their own tests


@pytest.mark.parametrize("command", WORDS)
def test_a_command_leaves_what_it_could_not_have_written(project, command):
    others = [name for name, writers in STORED.items() if command not in writers][:2]
    for path in (RECORD, *(SAMPLES / name for name in others)):
        shutil.copy(path, project)
    for name in ("module.py", "oracles/FA-99646.py", "fmap.toml", RECORD.name, *others):
        before = (project / name).read_bytes()
        done = fmap(command, "-o", name, *WORDS[command], cwd=project)
        assert (done.returncode, name in done.stderr, (project / name).read_bytes()) == (2, True, before)


@pytest.mark.slow
@pytest.mark.parametrize("command", WORDS)
def test_a_command_replaces_its_own_output_in_every_format_but_not_once_it_is_added_to(project, command):
    (out := project / "out").touch()
    for form in formats_of(command):
        screens = [{}, {"COLUMNS": "20", "FORCE_COLOR": "1"}] if form[1:] == ["text"] else [{}]
        for env in screens:
            for _ in range(2):
                before = out.stat().st_ino
                done = fmap(command, "-o", out, *form, *WORDS[command], cwd=project, env=env)
                assert (done.returncode, out.stat().st_ino != before) == (0, True), done.stderr
            with out.open("rb") as file:
                writers = {name for name in set().union(*STORED.values()) if could_have_written(name, file)}
            assert writers == next((names for names in STORED.values() if command in names), set())
        written = out.read_text()
        additions = ["My notes.\n" + written, written + RECORD.read_text()]
        for content in additions[: 1 if (command, form[1:]) == ("score", ["text"]) else 2]:
            out.write_text(content)
            done = fmap(command, "-o", out, *form, *WORDS[command], cwd=project)
            assert (done.returncode, out.read_text()) == (2, content)
        out.write_text(written)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_output_is_known_to_its_own_command_alone(name):
    with (SAMPLES / name).open("rb") as file:
        assert {item for item in set().union(*STORED.values()) if could_have_written(item, file)} == STORED[
            name
        ]


def test_calls_that_were_added_by_hand_are_not_replaced(tmp_path):
    header, *calls = (SAMPLES / "calls-1.jsonl").read_text().splitlines(keepends=True)
    (path := tmp_path / "calls").write_text("".join([header, "[[1], 2]\n", *calls]))
    with path.open("rb") as file:
        assert not could_have_written("capture", file)


def test_the_refusal_comes_before_the_work(project):
    words = ["capture", "module:double", "--", sys.executable, "-c", "open('ran', 'w')"]
    assert (fmap(words[0], "-o", "module.py", *words[1:], cwd=project).returncode) == 2
    assert not (project / "ran").exists()
    fmap(words[0], "-o", "new", *words[1:], cwd=project)
    assert (project / "ran").exists()
    done, opened = watched("open", "compare", "a.json", "b.json", "-o", "module.py", cwd=project)
    assert done.returncode == 2 and not any(line.startswith("a.json") for line in opened)


def test_a_named_pipe_is_written_to_and_not_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE, text=True) as reader:
        assert fmap("compare", *WORDS["compare"], "-o", pipe).returncode == 0
        assert reader.stdout.read().startswith("A: ")


def test_a_publishers_record_is_replaced_only_by_the_case_that_was_unpacked_from_it(tmp_path):
    case = shutil.copytree(SAMPLES / "case-1", tmp_path / "case")
    fields = (case / "case.toml").read_text()
    theirs = published() | {"id": tomllib.loads(fields)["id"]}
    (out := tmp_path / "out.json").write_text(json.dumps(theirs))
    done = fmap("pack", case, "-o", out, "--withhold-fixed")
    assert (done.returncode, json.loads(out.read_text())) == (2, theirs)
    origin = f'[provenance]\nderived_from = "{theirs["sha256"]}"'
    (case / "case.toml").write_text(fields.replace("[provenance]", origin))
    assert fmap("pack", case, "-o", out, "--withhold-fixed").returncode == 0


def test_import_replaces_an_imported_record_until_a_field_is_added(tmp_path):
    imported = published("FA-11651")
    for record, status in ((imported, 0), (imported | {"family": "ours"}, 2)):
        (out := tmp_path / "out.json").write_text(json.dumps(record))
        assert fmap("import", *WORDS["import"], "-o", out).returncode == status
    assert json.loads(out.read_text())["family"] == "ours"


@pytest.mark.parametrize(
    "words", [["--help"], ["--version"], ["schema"], ["list"], ["verify", RECORD, "--format", "json"]]
)
def test_a_full_standard_output_is_named(words):
    done = fmap(*words, prefix=["bash", "-c", '"$@" > /dev/full', "bash"])
    assert (done.returncode, done.stderr) == (
        3,
        "fmap: cannot write standard output: No space left on device\n",
    )


def test_a_full_device_is_named_and_is_no_verdict_even_if_that_cannot_be_said():
    words = ["compare", *WORDS["compare"], "-o", "/dev/full"]
    assert fmap(*words).stderr == "fmap: cannot write /dev/full: No space left on device\n"
    assert fmap(*words, prefix=["bash", "-c", '"$@" 2> /dev/full', "bash"]).returncode == 3


def test_the_cause_is_named_when_no_temporary_folder_takes_a_byte(tmp_path):
    limited = {"prefix": ["prlimit", "--fsize=0"], "env": {"TMPDIR": str(tmp_path)}}
    done = fmap("export", RECORD, "-o", tmp_path / "tasks", **limited)
    assert (done.returncode, f"temporary file in {tmp_path}: File too large" in done.stderr) == (3, True)


def with_no_room_in(folder):
    """A prefix that runs a command with a disk of one page at `folder`."""
    folder.mkdir()
    mount = f'mount -t tmpfs -o size=4k small {folder} && exec "$@"'
    prefix = [pythons.program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pythons.lacking("a mount namespace")
    return prefix


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["verify", RECORD, "--format", "sarif", "-o"],
        ["pack", *WORDS["pack"], "-o"],
        ["import", *WORDS["import"], "-o"],
        ["export", RECORD, "-o"],
        ["site", RECORD, "-o"],
        ["unpack", RECORD],
        ["new"],
    ],
    ids=lambda words: words[0],
)
def test_an_output_on_a_full_disk_is_named(tmp_path, words):
    done = fmap(*words, out := tmp_path / "small/out", prefix=with_no_room_in(out.parent))
    assert done.returncode in (2, 3)
    assert done.stderr.startswith(f"fmap: cannot write {out}") and "No space left" in done.stderr


@pytest.mark.slow
def test_the_folder_of_a_temporary_file_that_has_no_room_is_named(tmp_path):
    prefix = with_no_room_in(small := tmp_path / "small")
    (samples := tmp_path / "samples").write_text(
        json.dumps({"task_id": "FA-99646", "solution": "x" * 50_000})
    )
    for words in (
        ["score", samples],
        ["export", RECORD, "-o", tmp_path / "tasks"],
        ["verify", save(tmp_path, *numbered([{}] * 50)), "--format", "junit"],
    ):
        done = fmap(*words, prefix=prefix, env={"TMPDIR": str(small)})
        assert done.returncode == 3
        assert done.stderr.startswith(f"fmap: cannot write a temporary file in {small}: No space left")


@pytest.mark.slow
def test_a_script_or_a_captured_call_that_finds_no_room_names_its_file(project, tmp_path):
    prefix = with_no_room_in(small := tmp_path / "small")
    env = os.environ | {"TMPDIR": str(small)}
    calls = "import module; [module.double('x' * 500 + str(n)) for n in range(99)]"
    for words in (
        ["verify", RECORD],
        ["capture", "module:double", "-o", "out", "--", sys.executable, "-c", calls],
    ):
        command = [*prefix, *FMAP, *map(str, words)]
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        said = "".join((done.stdout + done.stderr).split())  # a long path is wrapped
        assert done.returncode and f"Nospaceleftondevice:'{small}/fmap-" in said
