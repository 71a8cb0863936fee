"""Other programs on this machine. With FMAP_TEST_ALL=1, a test that lacks one fails and does not skip."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest


def lacking(what):
    (pytest.fail if os.environ.get("FMAP_TEST_ALL") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or lacking(name)


def python(version):
    return _find(version) or lacking(f"python{version} on PATH or in pyenv")


@cache
def _find(version):
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [
        *(Path(folder, name) for folder in os.get_exec_path()),
        *pyenv.glob(f"versions/*/bin/{name}"),
    ]
    for candidate in candidates:
        if os.access(candidate, os.X_OK):
            done = subprocess.run([candidate, "-c", "import sys; print(sys.executable)"], capture_output=True)
            if done.returncode == 0:
                return os.fsdecode(done.stdout.strip())
    return None
