"""Asking git about a repository, and reading the files of its commits."""

from __future__ import annotations

import io
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, cast

from failuremap.errors import InputError

_FETCH = "fetch it with its history: `fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` on GitLab"
# Git gives these to a hook. They are meant for the folder that the hook starts in, and mislead in any other.
_OF_ONE_REPOSITORY = re.compile(
    "GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|CONFIG|"
    "(INTERNAL_SUPER_)?PREFIX|NAMESPACE|GRAFT_FILE|SHALLOW_FILE|REPLACE_REF_BASE|QUARANTINE_PATH|FLUSH|"
    ".*_PATHSPECS)"
)
_HELD_IN_MEMORY = 1 << 20
_LFS_POINTER = b"version https://git-lfs"
_DEAD_ENDS = (b"symlink", b"dangling", b"loop", b"notdir")  # each is followed by a line of the stated size


@dataclass(frozen=True, slots=True)
class Repository:
    """`git_folder` is given only for a working tree that has no `.git` to find it by."""

    root: str
    git_folder: str | None = None

    @classmethod
    def holding(cls, paths: Sequence[str]) -> Repository:
        """The current folder's repository if the paths are in it, else the first path's."""
        first = Path(os.path.abspath(paths[0]))
        starts = [cls("."), cls(str(next(place for place in (first, *first.parents) if place.is_dir())))]
        if named := os.environ.get("GIT_DIR"):
            starts.append(cls(os.path.abspath(os.environ.get("GIT_WORK_TREE", ".")), os.path.abspath(named)))
        for start in (start for start in starts if os.path.isdir(start.root)):
            answer = start.ask("rev-parse", "--show-toplevel")
            repository = cls(os.fsdecode(answer.stdout).removesuffix("\n"), start.git_folder)
            if answer.returncode == 0 and repository.relative(paths[0]) is not None:
                break
        else:
            raise InputError(
                f"{paths[0]} is not in a git working tree ({_complaint(answer)}); in CI, check the "
                "repository out with git first, with `fetch-depth: 0`"
            )
        for path in paths:
            if repository.relative(path) is None:
                raise InputError(f"{path} is outside the repository {repository.root}")
        return repository

    @property
    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not _OF_ONE_REPOSITORY.fullmatch(name)}
        return kept | ({"GIT_DIR": self.git_folder, "GIT_WORK_TREE": self.root} if self.git_folder else {})

    def relative(self, path: str) -> str | None:
        """The path from the repository's root, or None if it is outside.

        Only links that lead into the repository are followed.
        """
        whole = Path(os.path.abspath(path))
        for entrance in reversed((whole, *whole.parents)):
            if (real := Path(os.path.realpath(entrance))).is_relative_to(self.root):
                inside = (real / whole.relative_to(entrance)).relative_to(self.root).as_posix()
                return "" if inside == "." else inside
        return None

    def commit_named(self, revision: str) -> str:
        answer = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if answer.returncode or not answer.stdout[:1].isalnum():
            raise InputError(f"{revision!r} is no commit in this repository; check the name, or {_FETCH}")
        return answer.stdout.decode().strip()

    def merge_base_and_tip(self, revision: str) -> tuple[str, str]:
        """The merge base of `revision` and HEAD, and the commit that `revision` names.

        Before the first commit, as in a pre-commit hook, `HEAD` gives the empty tree for both.
        """
        if revision == "HEAD" and self.ask("rev-parse", "--verify", "--quiet", "HEAD").returncode:
            empty = self.output("hash-object", "-t", "tree", "--stdin").decode().strip()
            return empty, empty
        tip, head = self.commit_named(revision), self.commit_named("HEAD")
        # A merge that is being finished counts as made, since the working tree holds its result.
        answer = self.ask("merge-base", tip, head, *self.being_merged())
        if answer.returncode == 0:
            return answer.stdout.decode().strip(), tip
        if self.output("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise InputError(
                f"this clone is shallow, and lacks the merge base of {revision!r} and HEAD; "
                f"run `git fetch --unshallow`, or {_FETCH}"
            )
        raise InputError(f"{revision!r} and HEAD have no common ancestor; name another base, or {_FETCH}")

    def being_merged(self) -> list[str]:
        """The commits that an unfinished merge brings in."""
        name = os.fsdecode(self.output("rev-parse", "--git-path", "MERGE_HEAD")).removesuffix("\n")
        path = Path(self.root, name)
        return (
            list(map(self.commit_named, path.read_text("ascii", "replace").split())) if path.is_file() else []
        )

    def ask(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments], cwd=self.root, env=self.environment, input=given, capture_output=True
            )
        except FileNotFoundError:
            raise InputError("reading a commit needs git, which is not on PATH") from None

    def output(self, *arguments: str) -> bytes:
        answer = self.ask(*arguments)
        if answer.returncode:
            raise InputError(f"git {arguments[0]} failed: {_complaint(answer)}")
        return answer.stdout

    def entries(self, *arguments: str) -> list[str]:
        """The entries that a git command prints with `-z`, an option under which git quotes no name."""
        return os.fsdecode(self.output(*arguments)).split("\0")[:-1]


def _complaint(answer: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(os.fsdecode(answer.stderr).removeprefix("fatal: ").split()) or "it is outside it"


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
