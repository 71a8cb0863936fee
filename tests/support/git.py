"""Real repositories, apart from the user's own settings."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.running import codes, fmap, strict_json

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


class Checkout:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def new(cls, root):
        Path(root).mkdir(parents=True, exist_ok=True)
        (checkout := cls(root)).git("init", "--initial-branch=main")
        return checkout

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=os.environ | GIT_ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, name, content, **dump_options):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else json.dumps(content, **dump_options).encode()
        )
        return path

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "A change")
        return self.git("rev-parse", "HEAD")

    def fmap(self, *arguments, **options):
        return fmap(*arguments, **{"cwd": self.root, "env": GIT_ENVIRONMENT} | options)

    def gate_report(self, *arguments, base="main", **options):
        done = self.fmap("gate", "--base", base, "--format", "json", *arguments, **options)
        assert done.stdout, done.stderr
        return done.returncode, strict_json(done.stdout)

    def gate(self, *arguments, **options):
        """The id and the errors of each row. One run of each script, unless `--repeat` follows."""
        status, result = self.gate_report("--repeat", "1", *arguments, **options)
        rows = [(row["id"], codes(row)) for row in result["records"]]
        assert status == any(errors for _, errors in rows)
        return rows
