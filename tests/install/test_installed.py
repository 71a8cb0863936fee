"""The package as users get it: from a wheel and from a git URL, outside the checkout, as root and not."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import pythons
from tests.support.records import PUBLISHED, PUBLISHED_FILES, ROOT, misbehaving, numbered, save

pytestmark = pytest.mark.install
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
USERS = {"root": {}, "nobody": NOBODY} if os.geteuid() == 0 else {"oneself": {}}


def pip(python, *arguments):
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *arguments, "--quiet"], check=True)


@pytest.fixture(scope="module")
def public():
    """A folder that any user can enter, as pytest's own is not."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        os.mkdir(f"{name}/tmp")
        os.chmod(f"{name}/tmp", 0o1777)
        yield Path(name)


@pytest.fixture(scope="module")
def sources(public, project):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", public, ROOT)
    return {"wheel": next(public.glob("*.whl")), "git": f"git+{project.root.as_uri()}"}


def runnable_by_anyone(version, public):
    """An interpreter under root's home is copied out, so that an ordinary user can run it."""
    python = Path(pythons.python(version)).resolve()
    if "nobody" not in USERS or all(folder.stat().st_mode & 0o001 for folder in python.parents):
        return python, {}
    prefix = public / version
    if not prefix.exists():
        shutil.copytree(
            python.parents[1], prefix, True, shutil.ignore_patterns("site-packages", "test", "*.a")
        )
    return prefix / "bin" / python.name, {"LD_LIBRARY_PATH": str(prefix / "lib")}


INSTALLS = [("3.11", "wheel"), ("3.14", "git")]


@pytest.fixture(scope="module", params=INSTALLS, ids=str)
def installed(request, public, sources):
    version, source = request.param
    python, env = runnable_by_anyone(version, public)
    venv = public / f"venv-{version}"
    subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True, umask=0o022)
    pip(venv / "bin/python", "install", "--no-compile", sources[source])

    def fmap(user, *arguments):
        options = {
            "cwd": venv,
            "env": {"PATH": os.defpath, "TMPDIR": str(public / "tmp"), **env},
            **USERS[user],
        }
        return subprocess.run(
            [venv / "bin/fmap", *arguments], capture_output=True, encoding="utf-8", **options
        )

    return version, fmap


@pytest.mark.parametrize("user", USERS)
def test_the_published_records_verify_and_show(installed, user, runner, public):
    version, fmap = installed
    files = [shutil.copy(file, public) for file in PUBLISHED_FILES]
    done = fmap(user, "verify", *files, "--runner", runner, "--strict", "--format", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert result["environment"]["python"].startswith(version) and result["environment"]["confined"]
    assert set(PUBLISHED) <= {row["id"] for row in result["records"]}
    assert "Negative chunks reuse positive seeds" in fmap(user, "show", "FA-86501").stdout


@pytest.mark.parametrize("user", USERS)
def test_any_user_is_confined_and_cleaned_up_after(installed, user, public):
    """File modes bind an ordinary user's `fmap` as they do not bind root's."""
    _, fmap = installed
    locked = "import os; os.mkdir('a', 0o300); os.mkdir('a/b', 0); open('a/c', 'w').truncate({})\n"
    bodies = [locked.format(1), locked.format(60 << 20) + "open('d', 'w').truncate(60 << 20)"]
    done = fmap(user, "verify", save(public, *numbered(map(misbehaving, bodies))), "--format", "jsonl")
    rows = map(json.loads, done.stdout.splitlines())
    assert [[finding["code"] for finding in row["findings"]] for row in rows] == [[], ["output-limit"]]
    assert os.listdir(public / "tmp") == []
    assert fmap(user, "doctor").returncode == 0


def test_a_new_case_can_be_graded(installed, public):
    _, fmap = installed
    user, case = next(iter(USERS)), tempfile.mkdtemp(dir=public)
    steps = (["new", case], ["pack", case, "-o", f"{case}.json"], ["try", f"{case}.json", f"{case}/fixed.py"])
    assert [fmap(user, *words).returncode for words in steps] == [0, 0, 0]
