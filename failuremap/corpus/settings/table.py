"""Reading a TOML table as settings, with a cap on each limit. No key names a program or lifts confinement."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.lookup import ID
from failuremap.model.errors import InputError
from failuremap.model.finding import UNJUDGED, Code
from failuremap.model.options import LEAST_MEMORY, MIB, size_in, size_text
from failuremap.model.settings import KnownFailure, Settings

_FORMAT_KEY, _FORMAT = "settings_format", 1
_LONGEST_TIMEOUT, _MOST_MEMORY, _MOST_REPEATS, _LONGEST_REASON = 120, 4096 * MIB, 20, 500
_NEVER_KNOWN = (*UNJUDGED, Code.KNOWN_FAILURE, Code.LOOSENED)


def settings_in(table: object, place: str, folder: Path, root: Path) -> Settings:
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
