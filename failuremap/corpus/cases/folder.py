"""Reading a case folder."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any

from failuremap.corpus.cases.includes import lines_of, with_includes
from failuremap.corpus.cases.text import read_limited, read_text
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.piece import Piece
from failuremap.model.draft import Draft
from failuremap.model.errors import InputError, RefusedError
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.record import KNOWN_STAGES, STAGE_SECTIONS, Origin
from failuremap.model.values import MAX_DEPTH, pointer, too_deep

FORMAT_KEY, FORMAT = "case_format", 1
FIELDS_FILE = "case.toml"
ORACLE_FILE = "oracle.py"
EXTRA_FILE = "extra.json"  # for what TOML cannot hold, such as null


def read_folder(folder: str) -> Draft:
    """Raises `InputError` if it is no case folder, and `RefusedError` if a file in it is faulty."""
    for name in (FIELDS_FILE, "broken.py", "attempt.py"):
        if not os.path.isfile(os.path.join(folder, name)):
            raise InputError(f"{folder} is no case folder: it lacks {name}; `fmap new` makes one")
    places = {"": os.path.join(folder, FIELDS_FILE)}
    data = _merged(_fields(places[""]), _extra(os.path.join(folder, EXTRA_FILE)))
    lines, included = {}, set[str | None]()
    for stage in KNOWN_STAGES:
        if os.path.lexists(path := os.path.join(folder, f"{stage}.py")):
            script = lines_of(_script(path), partial(_shared, folder))
            source = "".join(line.text for line in script)
            data = _merged(data, {"implementations": {stage: {"source": source}}})
            included.update(line.file for line in script)
            places |= {pointer(section, stage): path for section in STAGE_SECTIONS}
            lines[stage] = [
                f"{os.path.join(folder, line.file) if line.file else path}:{line.number}" for line in script
            ]
    # Older cases may use the name for a field of their own, or for a file that their stages share.
    if ORACLE_FIELD not in data and ORACLE_FILE not in included:
        places[pointer(ORACLE_FIELD)] = os.path.join(folder, ORACLE_FILE)
        data |= _oracle(places[pointer(ORACLE_FIELD)])
    inputs = [
        name for name in os.listdir(folder) if name.endswith(".py") or name in (FIELDS_FILE, EXTRA_FILE)
    ]
    return Draft(data, places, [os.path.join(folder, name) for name in inputs], lines)


def _oracle(path: str) -> dict[str, str]:
    looks_like_one = os.path.isfile(path) and as_oracle(read_limited(path).decode(errors="replace"))
    return {ORACLE_FIELD: _script(path)} if looks_like_one else {}


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict))
    return base | over | {key: _merged(base[key], over[key]) for key in both}


def _fields(path: str) -> dict[str, Any]:
    try:
        fields = tomllib.loads(read_text(path))
    except ValueError as error:
        raise RefusedError(f"{path}: not TOML: {error}") from None
    except RecursionError:
        fields = None
    if fields is None or too_deep(fields):
        raise RefusedError(f"{path}: values are nested more than {MAX_DEPTH} levels deep, which is the limit")
    if (version := fields.pop(FORMAT_KEY, FORMAT)) != FORMAT:
        raise InputError(f"{path}: {FORMAT_KEY} is {version!r:.20}, but this fmap reads only {FORMAT}")
    if place := next(_dates(fields), None):
        raise RefusedError(f"{path}: {place} is a date or a time, which JSON lacks; put it in quotes")
    return fields


def _dates(value: Any, *steps: str | int) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _dates(member, *steps, key)
    elif not isinstance(value, str | int | float):
        yield ".".join(map(str, steps))


def _extra(path: str) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    document = parse(Piece(Origin(path), read_text(path).encode()))
    if not isinstance(document, Document):
        raise RefusedError(f"{path}: {document.findings[0].message}")
    if not isinstance(document.data, dict):
        raise RefusedError(f"{path}: expected an object, found {json.dumps(document.data):.40}")
    return document.data


def with_its_includes(source: str, path: str) -> str:
    return with_includes(source, partial(_shared, os.path.dirname(path)))


def _shared(folder: str, name: str) -> str | None:
    if not os.path.isfile(path := os.path.join(folder, name)):
        return None
    text = _script(path).removeprefix("\ufeff")
    if with_includes(text, lambda inner: "" if os.path.isfile(os.path.join(folder, inner)) else None) != text:
        raise RefusedError(f"{path}: a shared file cannot include another; include both from each stage")
    return text


def _script(path: str) -> str:
    """A script's text with its line ends unchanged, since a digest is taken of it."""
    try:
        return read_limited(path).decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RefusedError(f"{path}:{line}: a script must be UTF-8 text; save it so") from None
