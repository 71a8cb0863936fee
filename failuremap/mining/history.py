"""Commits and their files, from git's plumbing.

A stranger's repository can name programs in its settings: for diffs, filters, signatures and fetching. None
of the commands here runs one.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from failuremap.corpus.git import Repository
from failuremap.errors import InputError

LAST_COMMITS = 200
_PORTABLE_PATH = re.compile(
    r"(?!(?:.*/)?\.{1,2}(?:/|$))[^\\:\x00-\x1f\ud800-\udfff/][^\\:\x00-\x1f\ud800-\udfff]*"
)


class Blob(NamedTuple):
    oid: str
    size: int


Tree = Mapping[str, Blob]


class Commit(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@dataclass(frozen=True, slots=True)
class _Offline(Repository):
    @property
    def environment(self) -> dict[str, str]:
        """A partial clone would fetch what it lacks, by whatever command its settings name."""
        return super(_Offline, self).environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class History:
    """The repository that holds the current folder."""

    def __init__(self) -> None:
        answer = Repository(".").ask("rev-parse", "--show-toplevel")
        if answer.returncode:
            said = " ".join(os.fsdecode(answer.stderr).removeprefix("fatal: ").split())
            raise InputError(f"run fmap mine in a clone of the project; git says: {said}")
        self.repository: Repository = _Offline(os.fsdecode(answer.stdout).removesuffix("\n"))
        self.tree = lru_cache(maxsize=16)(self._tree)

    def commits(self, revisions: Sequence[str]) -> list[Commit]:
        """As `git rev-list` takes the revisions, the newest first."""
        if not revisions and self.repository.ask("rev-parse", "--verify", "--quiet", "HEAD").returncode:
            raise InputError(f"the repository {self.repository.root} has no commits yet")
        chosen = ("--end-of-options", *revisions) if revisions else (f"--max-count={LAST_COMMITS}", "HEAD")
        answer = self.repository.ask("rev-list", "--parents", *chosen, "--")
        if answer.returncode:
            said = os.fsdecode(answer.stderr).partition("\n")[0].removeprefix("fatal: ")
            raise InputError(f"git does not know the revisions {' '.join(revisions)}: {said}")
        if not (lines := [line.split() for line in answer.stdout.decode().splitlines()]):
            raise InputError(f"there are no commits in {' '.join(revisions)}")
        objects = self.contents(line[0] for line in lines)
        return [
            Commit(oid, tuple(parents), objects[oid].partition(b"\n\n")[2].decode(errors="replace").strip())
            for oid, *parents in lines
        ]

    def _tree(self, commit: str) -> Tree:
        """Its ordinary files. Links, submodules and names that could lead out of a folder are left out."""
        files = {}
        for entry in self.repository.entries("ls-tree", "-r", "-l", "-z", "--full-tree", commit):
            details, _, path = entry.partition("\t")
            mode, _, oid, size = details.split()
            if mode.startswith("100") and _PORTABLE_PATH.fullmatch(path):
                if not size.isdigit():
                    raise InputError(f"this clone lacks {path} of {commit[:12]}; clone it with no --filter")
                files[path] = Blob(oid, int(size))
        return files

    def contents(self, oids: Iterable[str]) -> dict[str, bytes]:
        asked = list(dict.fromkeys(oids))
        output = self.repository.ask(
            "cat-file", "--batch", given="".join(f"{oid}\n" for oid in asked).encode()
        )
        found, start = {}, 0
        for oid in asked:
            end = output.stdout.find(b"\n", start)
            if len(header := output.stdout[start : max(end, 0)].split()) != 3:
                raise InputError(f"this clone lacks the object {oid}; clone it with no --filter")
            start = end + 2 + int(header[2])
            found[oid] = output.stdout[end + 1 : start - 1]
        return found

    def files(self, tree: Tree, paths: Iterable[str]) -> dict[str, str | bytes]:
        """Python is text, with its line ends made one. Another file is text only if that loses nothing."""
        blobs = {path: tree[path].oid for path in paths}
        contents = self.contents(blobs.values())
        return {path: _as_text(contents[oid], path.endswith(".py")) for path, oid in blobs.items()}


def _as_text(content: bytes, is_python: bool) -> str | bytes:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return content
    return re.sub("\r\n?", "\n", text.removeprefix("\ufeff")) if is_python else text
