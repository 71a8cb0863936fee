import compileall
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The suite may itself run in a git hook or on a CI runner, and must write to neither's files.
for name in [name for name in os.environ if name.startswith(("GITHUB_", "GIT_DIR", "GIT_INDEX", "GIT_WORK"))]:
    del os.environ[name]
# Else each of some hundreds of commands, and each server, would compile its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
compileall.compile_dir(Path(__file__).parents[1] / "failuremap", quiet=1)


@pytest.fixture(params=["fork", "spawn"])
def runner(request):
    return request.param


@pytest.fixture
def scratch_root(tmp_path, monkeypatch):
    """A folder of the test's own for scratch folders, here and in any `fmap` that it starts."""
    root = tmp_path / "scratch"
    root.mkdir()
    monkeypatch.setenv("TMPDIR", str(root))
    return root
