"""The record files under the user's paths, in a commit or in the working tree."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from failuremap.corpus.discovery import STDIN, find_files, has_record_ending, is_hidden, relative
from failuremap.corpus.file_reading import pieces_of, read_pieces
from failuremap.corpus.git import Objects, Repository
from failuremap.corpus.pieces import Gap, Piece
from failuremap.errors import InputError
from failuremap.record.record import Origin

_LINK, _SUBMODULE = "120000", "160000"
_CHECKED_OUT, _LEFT_OUT = "H", "S"  # tags of `ls-files -v`; git does not watch files that have any other


@dataclass(frozen=True, slots=True, eq=False)
class File:
    """`oid` is git's name for the content, where it knows one. A commit's file is read from `objects`."""

    path: str
    oid: str | None
    objects: Objects | None = field(default=None, repr=False)
    held: tuple[Piece | Gap, ...] | None = field(default=None, repr=False)  # a pipe can be read only once

    def pieces(self) -> Iterator[Piece | Gap]:
        if self.held is not None:
            yield from self.held
        elif self.objects is None or self.oid is None:
            yield from read_pieces([self.path])
        else:
            with self.objects.opened(self.oid) as stream:
                yield from pieces_of(stream, Origin(self.path))


def loose_files(path: str) -> list[File]:
    """The files that `find_files` gives, with no repository."""
    return [
        File(file, None, held=None if file != STDIN and os.path.isfile(file) else tuple(read_pieces([file])))
        for file in find_files([path])
        if file != os.devnull
    ]


def committed_files(objects: Objects, commit: str, paths: Sequence[str]) -> list[File]:
    """The files that `find_files` would give in a checkout of the commit."""
    files: dict[str, File] = {}
    met: set[str] = set()  # where each entry really stands, however many links lead to its folder
    pending = [(path, objects.repository.relative(path) or "", True) for path in reversed(paths)]
    while pending:
        path, inside, is_named = pending.pop()
        found = objects.find(commit, inside)
        if found and not found.is_tree and (is_named or has_record_ending(path)):
            files.setdefault(os.path.abspath(path), File(path, found.oid, objects))
        elif found and found.is_tree:
            folder = _real_folder(objects, commit, inside)
            for name, mode, oid in _listing(objects.repository, found.oid):
                below, place = os.path.join(path, *name.split("/")), posixpath.join(folder, name)
                if place in met:
                    continue
                met.add(place)
                if mode == _LINK:
                    pending.append((below, place, False))
                elif has_record_ending(name):
                    files.setdefault(os.path.abspath(below), File(below, oid, objects))
    return list(files.values())


def _real_folder(objects: Objects, commit: str, path: str) -> str:
    """As `realpath`, for a path that git has followed to a folder of the commit."""
    real, steps = "", path.split("/")[::-1]
    while steps:
        if (step := steps.pop()) in ("", ".", ".."):
            real = posixpath.dirname(real) if step == ".." else real
            continue
        place = posixpath.join(real, step)
        (entry,) = objects.repository.entries("--literal-pathspecs", "ls-tree", "-z", commit, "--", place)
        mode, _, oid, *_ = entry.split()
        if mode == _LINK:
            with objects.opened(oid) as target:
                steps += os.fsdecode(target.read()).split("/")[::-1]
        else:
            real = place
    return real


def _listing(repository: Repository, tree: str) -> Iterator[tuple[str, str, str]]:
    for entry in repository.entries("ls-tree", "-r", "-z", "--full-tree", tree):
        facts, _, name = entry.partition("\t")
        mode, kind, oid = facts.split()
        if kind == "blob" and not any(map(is_hidden, name.split("/"))):
            yield name, mode, oid


def working_files(repository: Repository, paths: Sequence[str], report: str | None) -> list[File]:
    """The files that `find_files` gives, but for those that git ignores and the user did not name."""
    index = _index(repository, paths)
    real_folder = cache(lambda folder: relative(os.path.realpath(folder), repository.root))
    files, untracked = [], {}
    for path in find_files([path for path in paths if os.path.lexists(path)], report):
        folder, name = os.path.split(path)
        inside = posixpath.join(real_folder(folder), name).removeprefix("./")
        files.append(File(path, index.get(inside)))
        is_outside = inside.startswith("../") or os.path.isabs(inside)
        if inside not in index and path not in paths and not is_outside:
            untracked[inside] = path
    ignored = {untracked[name] for name in _ignored(repository, list(untracked))}
    return [file for file in files if file.path not in ignored]


def _index(repository: Repository, paths: Sequence[str]) -> dict[str, str | None]:
    """Map each tracked file to its object id, or to None unless git knows that the file is unmodified."""
    index: dict[str, str | None] = {}
    scope = tuple(posixpath.join(repository.relative(path) or "", "") for path in paths)
    for entry in repository.entries("ls-files", "--stage", "-v", "-z"):
        facts, _, name = entry.partition("\t")
        tag, mode, oid, _ = facts.split()
        index[name] = oid if tag == _CHECKED_OUT and mode != _LINK else None
        if (tag == _LEFT_OUT or mode == _SUBMODULE) and f"{name}/".startswith(scope):
            _refuse_if_absent(os.path.join(repository.root, name), is_submodule=mode == _SUBMODULE)
    return index | dict.fromkeys(repository.entries("ls-files", "--modified", "-z"))


def _refuse_if_absent(path: str, *, is_submodule: bool) -> None:
    if is_submodule and not os.path.exists(os.path.join(path, ".git")):
        raise InputError(f"the submodule {path} is not checked out; the gate needs the whole corpus")
    if has_record_ending(path) and not os.path.lexists(path):
        raise InputError(f"this sparse checkout leaves out {path}; the gate needs the whole corpus")


def _ignored(repository: Repository, names: Sequence[str]) -> list[str]:
    if not names:
        return []
    given = "".join(f"./{name}\0" for name in names)  # a leading colon would start a pathspec's magic
    answer = repository.ask("check-ignore", "--no-index", "--stdin", "-z", given=os.fsencode(given))
    return [name.removeprefix("./") for name in os.fsdecode(answer.stdout).split("\0")[:-1]]
