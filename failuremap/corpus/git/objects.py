"""Looking objects up and reading them, through two long-lived git processes."""

from __future__ import annotations

import io
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, cast

from failuremap.corpus.git.repository import Repository
from failuremap.model.errors import InputError

_HELD_IN_MEMORY = 1 << 20
_LFS_POINTER = b"version https://git-lfs"
_DEAD_ENDS = (b"symlink", b"dangling", b"loop", b"notdir")  # each is followed by a line of the stated size


class GitObject(NamedTuple):
    oid: str
    is_tree: bool


class Objects:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def close(self) -> None:
        for process in self._processes.values():
            with suppress(BrokenPipeError), process:
                process.kill()

    def find(self, commit: str, path: str) -> GitObject | None:
        """The file or folder at a path, through any links that stay in the repository."""
        if "\n" in path:
            raise InputError(f"git cannot look up {path!r}, a name with a line break in it")
        answers = self._ask("--batch-check", f"{commit}:{path}")
        words = answers.readline().split()
        if not words:
            raise InputError(f"git cannot look up {path} in {commit}")
        if words[0] in _DEAD_ENDS:
            answers.read(int(words[1]) + 1)
        elif words[0].isalnum() and words[1] in (b"blob", b"tree"):
            return GitObject(words[0].decode(), words[1] == b"tree")
        return None

    @contextmanager
    def opened(self, oid: str) -> Iterator[io.BufferedReader]:
        """Open a temporary copy of the object's content. It is seekable, as reading a zip requires."""
        answers = self._ask("--batch", oid)
        words = answers.readline().split()
        if len(words) != 3:
            raise InputError(f"git lacks the object {oid}; fetch the base in full")
        left = int(words[2])
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as copy:
            while left and (chunk := answers.read(min(left, _HELD_IN_MEMORY))):
                left -= copy.write(chunk)
            if not answers.read(1):
                raise InputError(f"git could not read the object {oid}")
            copy.seek(0)
            if copy.read(len(_LFS_POINTER)) == _LFS_POINTER:
                self._replace_pointer(copy)
            copy.seek(0)
            yield io.BufferedReader(cast(io.RawIOBase, copy))

    def _replace_pointer(self, copy: IO[bytes]) -> None:
        """Replace a Git LFS pointer with the file that it points to. Without Git LFS, leave it as it is."""
        if self.repository.ask("config", "filter.lfs.smudge").returncode:
            return
        copy.seek(0)
        pointer = copy.read(_HELD_IN_MEMORY)
        copy.seek(0)
        copy.truncate()
        environment = self.repository.environment | {"GIT_LFS_SKIP_SMUDGE": "0"}
        command = ["git", "lfs", "smudge"]
        if subprocess.run(
            command, cwd=self.repository.root, env=environment, input=pointer, stdout=copy
        ).returncode:
            raise InputError("Git LFS could not fetch a file of the base")

    def _ask(self, mode: str, name: str) -> IO[bytes]:
        if mode not in self._processes:
            self._processes[mode] = subprocess.Popen(
                ["git", "cat-file", mode, "--follow-symlinks"],
                cwd=self.repository.root,
                env=self.repository.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        process = self._processes[mode]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # the caller reports the missing answer
            process.stdin.write(os.fsencode(name) + b"\n")
            process.stdin.flush()
        return process.stdout
