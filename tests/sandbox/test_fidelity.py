"""An ordinary script does the same under `fork`, `spawn` and a plain interpreter."""

import re
import sys
from functools import cache

import pytest

from tests.support import pythons
from tests.support.records import ROOT, plain
from tests.support.running import execute

_PARTS = re.split(
    r"^### (.*)\n", (ROOT / "tests/samples/ordinary_scripts.txt").read_text("utf-8"), flags=re.M
)
SCRIPTS = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True)) | {
    "empty": "",
    "CRLF and a byte-order mark": '\ufeffx = """a\r\nb"""\r\nprint(repr(x))\r\n',
    "larger than a socket's buffer": f"print(len({'x' * 1_000_000!r}))",
}


@cache
def plainly(python):
    runs = {name: plain(source, python=python) for name, source in SCRIPTS.items()}
    return {name: (max(run.returncode, -1), run.stdout, run.stderr) for name, run in runs.items()}


def interpreter(version):
    return sys.executable if sys.version.startswith(f"{version}.") else pythons.python(version)


def differences(python, runs):
    observed = {
        name: (-1 if run.exit_code is None else run.exit_code, run.stdout, run.stderr)
        for name, run in zip(SCRIPTS, runs, strict=True)
    }
    return {
        name: (plainly(python)[name], run) for name, run in observed.items() if run != plainly(python)[name]
    }


def test_the_scripts_themselves_work():
    meant_to_fail = {"uncaught exception", "syntax error", "keyboard interrupt"}
    raising = {
        name for name, (_, _, stderr) in plainly(sys.executable).items() if b'File "script.py"' in stderr
    }
    assert raising == meant_to_fail


def test_same_as_a_plain_interpreter(runner):
    assert differences(sys.executable, execute(list(SCRIPTS.values()), runner)) == {}


@pytest.mark.slow
def test_same_as_a_free_threaded_interpreter():
    python, memory = interpreter("3.14t"), 4 << 30  # its threads are large
    assert differences(python, execute(list(SCRIPTS.values()), python=python, memory=memory)) == {}


@pytest.mark.parametrize("abi", ["1", "3"])
def test_same_on_an_older_kernel(abi, monkeypatch):
    monkeypatch.setenv("FMAP_LANDLOCK_ABI", abi)
    assert differences(sys.executable, execute(list(SCRIPTS.values()))) == {}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.9", "3.11", "3.14"])
def test_same_when_compiled_ahead_in_sections(version):
    """A slow first script gives the compiler time to get through the queue behind it."""
    python = interpreter(version)
    marker = "import sys\nframe = sys._getframe(1)\nprint(len(frame.f_locals['sections']))"
    queue = ["import time; time.sleep(2)", *["pass"] * 20, *SCRIPTS.values(), marker]
    *runs, compiled_ahead = execute(queue, jobs=1, python=python)[21:]
    assert compiled_ahead.stdout == b"2\n"
    assert differences(python, runs) == {}


def test_scripts_ignore_the_users_shell(monkeypatch, runner):
    for name, value in {"TZ": "Asia/Tokyo", "PYTHONOPTIMIZE": "2", "LC_ALL": "C", "PYTHONPATH": "/"}.items():
        monkeypatch.setenv(name, value)
    script = "import sys, time\nprint(time.tzname, __debug__, '/' in sys.path, 'é')"
    assert execute([script], runner)[0].stdout == plain(script).stdout


def test_chmod_is_refused_aloud_except_to_shutil(runner):
    (run,) = execute(["import os\nos.chmod(__file__, 0o600)"], runner)
    assert b"PermissionError" in run.stderr
