"""Running git, and naming commits and paths as it does."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from failuremap.model.errors import InputError

_FETCH = "fetch it with its history: `fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` on GitLab"


@dataclass(frozen=True, slots=True)
class Repository:
    root: str

    @classmethod
    def holding(cls, paths: Sequence[str]) -> Repository:
        """The current folder's repository if the paths are in it, else the first path's."""
        first = Path(os.path.abspath(paths[0]))
        for folder in (Path(), next(place for place in (first, *first.parents) if place.is_dir())):
            answer = cls(str(folder)).ask("rev-parse", "--show-toplevel")
            repository = cls(os.fsdecode(answer.stdout).removesuffix("\n"))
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

    def relative(self, path: str) -> str | None:
        """From the root, following only the links that lead into the repository."""
        whole = Path(os.path.abspath(path))
        for entrance in reversed((whole, *whole.parents)):
            if (real := Path(os.path.realpath(entrance))).is_relative_to(self.root):
                inside = (real / whole.relative_to(entrance)).relative_to(self.root).as_posix()
                return "" if inside == "." else inside
        return None

    def _commit(self, revision: str) -> str:
        answer = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if answer.returncode or not answer.stdout[:1].isalnum():
            raise InputError(f"{revision!r} is no commit in this repository; check the name, or {_FETCH}")
        return answer.stdout.decode().strip()

    def merge_base_and_tip(self, revision: str) -> tuple[str, str]:
        """Before the first commit, a hook's HEAD stands for the empty tree."""
        if revision == "HEAD" and self.ask("rev-parse", "--verify", "--quiet", "HEAD").returncode:
            empty = self.output("hash-object", "-t", "tree", "--stdin").decode().strip()
            return empty, empty
        answer = self.ask("merge-base", tip := self._commit(revision), self._commit("HEAD"))
        if answer.returncode == 0:
            return answer.stdout.decode().strip(), tip
        if self.output("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise InputError(
                f"this clone is shallow, and lacks the merge base of {revision!r} and HEAD; "
                f"run `git fetch --unshallow`, or {_FETCH}"
            )
        raise InputError(f"{revision!r} and HEAD have no common ancestor; name another base, or {_FETCH}")

    def ask(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(["git", *arguments], cwd=self.root, input=given, capture_output=True)
        except FileNotFoundError:
            raise InputError("the gate needs git, which is not on PATH") from None

    def output(self, *arguments: str) -> bytes:
        answer = self.ask(*arguments)
        if answer.returncode:
            raise InputError(f"git {arguments[0]} failed: {_complaint(answer)}")
        return answer.stdout

    def entries(self, *arguments: str) -> list[str]:
        """What a command lists with `-z`, under which git quotes no name."""
        return os.fsdecode(self.output(*arguments)).split("\0")[:-1]


def _complaint(answer: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(os.fsdecode(answer.stderr).removeprefix("fatal: ").split()) or "it is outside it"
