"""What the tests of `--runner wasm` share. The engine needs Python 3.12, so it is installed for them."""

import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.records import ROOT

EXTRA = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"][
    "wasm"
]
ABORTS_THE_ENGINE = """
import json
nested = []
for _ in range(50_000):
    nested = [nested]
try:
    json.dumps(nested)
except RecursionError:
    pass
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet"], check=True)


def workers_in(folder):
    """The pids of the workers whose engine is unpacked below `folder`, on Linux or in Wine."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            is_a_worker = b"failuremap.sandbox.wasm.worker" in (entry / "cmdline").read_bytes()
            if is_a_worker and (entry / "cwd").resolve().is_relative_to(folder):
                found.append(int(entry.name))
        except OSError:
            continue
    return found


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / 100
