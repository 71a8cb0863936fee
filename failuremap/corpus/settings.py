"""A corpus's settings, read from the working tree or from a commit.

Each limit has a cap, and no key names a program or lifts confinement, so a stranger's file is safe to read.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.lookup import ID
from failuremap.errors import InputError
from failuremap.record.findings import UNJUDGED, Code
from failuremap.sandbox.options import LEAST_MEMORY
from failuremap.sizes import MIB, size_in, size_text

if TYPE_CHECKING:
    from failuremap.corpus.git import Repository

_FORMAT_KEY, _FORMAT = "settings_format", 1
_LONGEST_TIMEOUT, _MOST_MEMORY, _MOST_REPEATS, _LONGEST_REASON = 120, 4096 * MIB, 20, 500
_NEVER_KNOWN = (*UNJUDGED, Code.KNOWN_FAILURE, Code.LOOSENED)
_OWN_FILE, _SHARED_FILE = "fmap.toml", "pyproject.toml"
_LARGEST = 4 * MIB
_MOST_DOTS = 500  # tomllib takes quadratic time and memory over a key of many parts


@dataclass(frozen=True, slots=True)
class KnownFailure:
    codes: frozenset[Code]
    reason: str


@dataclass(frozen=True, slots=True)
class Settings:
    """A corpus's settings, where None means not set.

    `place` names their `file` and its commit, for messages. Paths are relative to the current folder.
    """

    place: str = ""
    file: str = ""
    paths: tuple[str, ...] = ()
    timeout: float | None = None
    memory: int | None = None
    repeat: int | None = None
    strict: bool | None = None
    known_failures: Mapping[str, KnownFailure] = field(default_factory=dict)
    retired: Mapping[str, str] = field(default_factory=dict)


def working_settings() -> Settings:
    """The nearest settings, from the current folder up to the top of the repository.

    Outside a repository, only the current folder is searched.
    """
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return Settings()
    root = next((top for top in (here, *here.parents) if os.path.lexists(top / ".git")), here)

    def read(path: Path) -> bytes | None:
        if not os.path.isfile(path):
            return None
        if not path.resolve().is_relative_to(root):
            if path.name == _SHARED_FILE:
                return None
            raise InputError(f"{os.path.relpath(path)} is a link that leads out of the repository")
        try:
            with path.open("rb") as file:
                return file.read(_LARGEST + 1)
        except OSError as error:
            raise InputError(f"cannot read {os.path.relpath(path)}: {error.strerror}") from None

    return _nearest(here, root, read, "")


def committed_settings(repository: Repository, commit: str, name: str) -> Settings:
    """The settings as they are in a commit. `name` is what the user called the commit, for messages."""
    from failuremap.corpus.git import Objects

    with closing(Objects(repository)) as objects:

        def read(path: Path) -> bytes | None:
            found = objects.find(commit, path.relative_to(repository.root).as_posix())
            if found is None or found.is_tree:
                return None
            with objects.opened(found.oid) as file:
                return file.read(_LARGEST + 1)

        return _nearest(Path.cwd(), Path(repository.root), read, f" in {name}")


def _nearest(here: Path, root: Path, read: Callable[[Path], bytes | None], version: str) -> Settings:
    for folder in (folder for folder in (here, *here.parents) if folder.is_relative_to(root)):
        for path in (folder / _OWN_FILE, folder / _SHARED_FILE):
            place = os.path.relpath(path) + version
            if (content := read(path)) is not None and (table := _table_in(content, path, place)) is not None:
                return replace(_settings_in(table, place, folder, root), file=os.path.relpath(path))
    return Settings()


def _table_in(content: bytes, path: Path, place: str) -> object:
    """The TOML table that holds fmap's settings in this file, or None.

    A `pyproject.toml` that never mentions fmap is not parsed, so its faults are not reported.
    """
    if path.name == _SHARED_FILE and b"fmap" not in content.replace(b"\0", b""):
        return None
    import tomllib

    if len(content) > _LARGEST:
        raise InputError(f"{place}: too large; it may be at most {size_text(_LARGEST)}")
    try:
        text = content.decode(json.detect_encoding(content))
        for number, line in enumerate(text.split("\n"), 1):
            if line.count(".") > _MOST_DOTS:
                raise InputError(f"{place}:{number}: a line may hold at most {_MOST_DOTS:,} dots")
        document = tomllib.loads(text + "\n")  # so that a fault on the last line has its number
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}:{number}: not {error.encoding.upper()} text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{place}: not TOML: {error!s:.300}") from None
    except RecursionError:
        raise InputError(f"{place}: values are nested too deeply") from None
    if path.name == _OWN_FILE:
        return document
    return tools.get("fmap") if isinstance(tools := document.get("tool"), dict) else None


def _settings_in(table: object, place: str, folder: Path, root: Path) -> Settings:
    """`folder` holds the file, and `root` is the top of its repository."""
    readers: dict[str, Callable[[Any], Any]] = {
        "paths": partial(_paths, folder, root),
        "timeout": _timeout,
        "memory": _memory,
        "repeat": _repeat,
        "strict": _strict,
        "known_failures": partial(_by_id, _known_failure),
        "retired": partial(_by_id, _reason),
    }
    members = dict(_at(place, _table, table))
    if (version := members.pop(_FORMAT_KEY, _FORMAT)) != _FORMAT:
        raise InputError(f"{place}: {_FORMAT_KEY} is {version!r:.20}, but this fmap reads only {_FORMAT}")
    for key in (key for key in members if key not in readers):
        raise InputError(f"{place}: unknown key {key!r:.60}; the keys are {', '.join(readers)}")
    return Settings(place, **{key: _at(f"{place}: {key}", readers[key], members[key]) for key in members})


def _at(place: str, read: Callable[[Any], Any], value: object) -> Any:
    try:
        return read(value)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _expect(holds: object, what: str, value: object) -> Any:
    if not holds:
        raise InputError(f"expected {what}, found {value!r:.80}")
    return value


def _table(value: object) -> Any:
    return _expect(isinstance(value, dict), "a table", value)


def _paths(folder: Path, root: Path, value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    _expect(isinstance(names, list) and names, "a list of paths", value)
    paths = []
    for name in names:
        _expect(isinstance(name, str) and name and "\0" not in name, "a path", name)
        whole = os.path.normpath(folder / name)
        is_inside = all(Path(form).is_relative_to(root) for form in (whole, os.path.realpath(whole)))
        _expect(is_inside and not os.path.isabs(name), "a relative path that stays in the repository", name)
        path = os.path.relpath(whole)
        paths.append(os.path.join(os.curdir, path) if path == STDIN else path)
    return tuple(paths)


def _timeout(value: Any) -> Any:
    holds = type(value) in (int, float) and 0 < value <= _LONGEST_TIMEOUT
    return _expect(holds, f"seconds, above 0 and at most {_LONGEST_TIMEOUT} (--timeout can give more)", value)


def _memory(value: Any) -> Any:
    size = size_in(value) if isinstance(value, str) else value
    what = f"a size from {size_text(LEAST_MEMORY)} to {size_text(_MOST_MEMORY)} (--memory can give more)"
    _expect(type(size) is int and LEAST_MEMORY <= size <= _MOST_MEMORY, what, value)
    return size


def _repeat(value: Any) -> Any:
    holds = type(value) is int and 1 <= value <= _MOST_REPEATS
    return _expect(holds, f"a whole number from 1 to {_MOST_REPEATS} (--repeat can give more)", value)


def _strict(value: object) -> Any:
    return _expect(isinstance(value, bool), "true or false", value)


def _by_id(read: Callable[[Any], Any], value: object) -> dict[str, Any]:
    for name in _table(value):
        _expect(ID.fullmatch(name), "an id such as FA-12 as each key", name)
    return {name: _at(name, read, member) for name, member in _table(value).items()}


def _reason(value: object) -> Any:
    holds = isinstance(value, str) and value.strip() and len(value) <= _LONGEST_REASON
    return _expect(holds, f"a reason, as text of at most {_LONGEST_REASON} characters", value)


def _known_failure(value: Any) -> KnownFailure:
    _expect(isinstance(value, dict), '{ code = "...", reason = "..." }', value)
    for key in value.keys() ^ {"code", "reason"}:
        raise InputError(f"unknown key {key!r:.60}" if key in value else f"the key {key!r} is missing")
    codes = value["code"] if isinstance(value["code"], list) and value["code"] else [value["code"]]
    for code in codes:
        _expect(code in tuple(Code) and code not in _NEVER_KNOWN, "the code of a record's fault", code)
    return KnownFailure(frozenset(map(Code, codes)), _reason(value["reason"]))
