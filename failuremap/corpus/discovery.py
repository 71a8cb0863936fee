"""Finding files: those that the user's paths stand for, and those that ship with the package."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from failuremap.errors import InputError

STDIN = "-"
_PLAIN_ENDINGS = (".json", ".jsonl", ".ndjson")
_PACKAGE = Path(__file__).resolve().parent.parent


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def has_record_ending(path: str) -> bool:
    """Whether a file's name suggests records. `FA-1.gz` and `all.jsonl.gz` do; `notes.txt.gz` does not."""
    name = os.path.basename(path).lower()
    if name.endswith(".gz"):
        return name[:-3].endswith(_PLAIN_ENDINGS) or name.count(".") == 1
    return name.endswith((*_PLAIN_ENDINGS, ".zip"))


def find_files(paths: Sequence[str], report: str | None = None) -> Iterator[str]:
    """Each named file, and the record files below each named folder, in order of name.

    What cannot be listed or followed is given as a file, so that reading it reports the cause. The
    file that `report` is to replace is left out.
    """
    for path in paths:
        if path != STDIN and not os.path.lexists(path):
            raise InputError(f"{path}: no such file or folder")
    visited: set[str] = set()
    files = (file for path in paths for file in _walk(path, visited))
    if report and os.path.isfile(report):
        name, real = os.path.basename(report), os.path.realpath(report)
        files = (
            file
            for file in files
            if not file.endswith(name) or os.path.realpath(file) != real or file in paths
        )
    return files if len(paths) == 1 else _once_each(files)


def refuse_output_within(paths: Sequence[str], folder: str) -> None:
    """Refuse an output folder inside the corpus, where its files would be read as records next time."""
    target = Path(os.path.realpath(folder))
    for path in filter(os.path.isdir, paths):
        corpus = os.path.realpath(path)
        if target.is_relative_to(corpus) and not any(map(is_hidden, target.relative_to(corpus).parts)):
            raise InputError(f"{folder} is inside the corpus {path}; name a folder outside it")


def _once_each(files: Iterator[str]) -> Iterator[str]:
    """Drop repeated files, so that overlapping paths do not make a record its own duplicate."""
    seen: set[str] = set()
    for file in files:
        if (absolute := os.path.abspath(file)) not in seen:
            seen.add(absolute)
            yield file


def _walk(top: str, visited: set[str]) -> Iterator[str]:
    pending = [(top, top != STDIN and os.path.isdir(top))]
    while pending:
        path, is_folder = pending.pop()
        if not is_folder:
            yield path
        elif (real := os.path.realpath(path)) not in visited:
            visited.add(real)
            try:
                with os.scandir(path) as entries:
                    pending += sorted(filter(None, map(_wanted, entries)), reverse=True)
            except OSError:
                yield path


def _wanted(entry: os.DirEntry[str]) -> tuple[str, bool] | None:
    if is_hidden(entry.name):
        return None
    has_ending = has_record_ending(entry.name)
    try:
        if entry.is_dir():
            return entry.path, True
        if has_ending and not entry.is_file():
            entry.stat()  # raises for a link that leads nowhere; a FIFO or a device passes
            return None
    except OSError as error:
        if error.errno == errno.ELOOP:
            return None
    return (entry.path, False) if has_ending else None


def bundled(name: str) -> Path:
    """The path of a bundled folder. It is inside the package in a wheel, and beside it in a checkout."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name


def schema_text(name: str) -> str:
    return (bundled("schemas") / f"{name}.schema.json").read_text(encoding="utf-8")


def relative(path: str | os.PathLike[str], start: str = os.curdir) -> str:
    """The path relative to `start`, with forward slashes. A path on another Windows drive stays absolute."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")
