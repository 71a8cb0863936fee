"""Writing a case folder."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import tomli_w

from failuremap.corpus.cases.folder import EXTRA_FILE, FIELDS_FILE, FORMAT, FORMAT_KEY, ORACLE_FILE
from failuremap.corpus.cases.includes import factored
from failuremap.model.errors import InputError
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.record import KNOWN_STAGES, STAGE_SECTIONS

_FIRST = (
    *("id", "title", "abstract", "category", "family", "evaluation_group"),
    *("contract", "contract_signature", "root_cause", "failed_approach", "repair"),
)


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
