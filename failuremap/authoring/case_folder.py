"""Reading and writing a case folder."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import tomli_w

from failuremap.authoring.drafts import Draft
from failuremap.authoring.includes import factored, lines_of, with_includes
from failuremap.corpus.file_reading import read_limited, read_text
from failuremap.corpus.json_parsing import Document, parse
from failuremap.corpus.pieces import Piece
from failuremap.errors import InputError, RefusedError
from failuremap.record.json_values import MAX_DEPTH, pointer, too_deep
from failuremap.record.record import KNOWN_STAGES, ORACLE_FIELD, STAGE_SECTIONS, Origin, as_oracle

FORMAT_KEY, FORMAT = "case_format", 1
FIELDS_FILE = "case.toml"
ORACLE_FILE = "oracle.py"
EXTRA_FILE = "extra.json"  # for what TOML cannot hold, such as null
_FIRST = (
    *("id", "title", "abstract", "category", "family", "evaluation_group"),
    *("contract", "contract_signature", "root_cause", "failed_approach", "repair"),
)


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


def files_of(data: Mapping[str, Any], *, shared: bool) -> dict[str, str]:
    """The files of a case folder for a draft's `data`, by name.

    Further stages, and any value that TOML would change, go to `extra.json`.
    """
    scripts, others = {}, dict(data["implementations"])
    for stage in filter(others.__contains__, KNOWN_STAGES):
        others[stage] = dict(others[stage])
        scripts[f"{stage}.py"] = others[stage].pop("source")
        if not others[stage]:
            del others[stage]
    rest = {key: data[key] for key in (*_FIRST, *data) if key in data and key not in STAGE_SECTIONS}
    oracle = as_oracle(rest.get(ORACLE_FIELD))
    own_file = {ORACLE_FILE: rest.pop(ORACLE_FIELD)} if oracle and _survives({ORACLE_FIELD: oracle}) else {}
    fields, extra = _parted(rest)
    if FORMAT_KEY in rest:
        fields.pop(FORMAT_KEY, None)
        extra[FORMAT_KEY] = rest[FORMAT_KEY]
    sections = {"implementations": others, "verification": data.get("verification")}
    extra |= {name: members for name, members in sections.items() if members}
    files = (factored(scripts) if shared else scripts) | own_file
    files[FIELDS_FILE] = tomli_w.dumps({FORMAT_KEY: FORMAT} | fields)
    return files | ({EXTRA_FILE: json.dumps(extra, indent=2) + "\n"} if extra else {})


def _parted(members: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    fields, extra = {}, {}
    for key, value in members.items():
        if _survives({key: value}):
            fields[key] = value
        elif isinstance(value, dict) and _survives({key: {}}):
            fields[key], extra[key] = _parted(value)
        else:
            extra[key] = value
    return fields, extra


def _survives(fields: dict[str, Any]) -> bool:
    try:
        back = tomllib.loads(tomli_w.dumps(fields).encode().decode())
    except (TypeError, ValueError, RecursionError):
        return False
    return json.dumps(back, sort_keys=True) == json.dumps(fields, sort_keys=True)


def refuse_to_overwrite(folder: str, names: Iterable[str]) -> None:
    """Raise `InputError` if any of these files exists, or any other that would become part of the case."""
    for name in (*names, EXTRA_FILE, ORACLE_FILE, *(f"{stage}.py" for stage in KNOWN_STAGES)):
        if os.path.lexists(path := os.path.join(folder, name)):
            raise InputError(f"{path} exists, and nothing is overwritten; name another folder")


def create(folder: str, files: Mapping[str, str]) -> None:
    """Write all of the files or none of them. No existing file is overwritten."""
    refuse_to_overwrite(folder, files)
    path = folder
    try:
        os.makedirs(folder, exist_ok=True)
        with ExitStack() as undo:
            for name in sorted(files, key=lambda name: name == FIELDS_FILE):  # last: it marks a case folder
                with open(path := os.path.join(folder, name), "xb") as file:
                    undo.callback(os.unlink, path)
                    file.write(files[name].encode())
            undo.pop_all()
    except OSError as error:
        raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None
