"""The open form of a record: without its repair, and without whatever else would give that away."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.record import STAGE_SECTIONS
from failuremap.rules.open_oracle import without_solve
from failuremap.rules.prose import MESSAGE_FIELD, without_the_message

_ABOUT_THE_REPAIR = ("repair", "harness", MESSAGE_FIELD)
_LEADING_TO_THE_REPAIR = ("commit", "broken_commit")  # the fix is often the next commit after the bug's
_NOTE = "The repair and its recorded checks are withheld."


def open_form(record: Mapping[str, Any], member_only: Any) -> dict[str, Any]:
    """The open form of a record that verifies, with a `member_only` that says what is withheld.

    Raises `InseparableError` if its oracle cannot do without its `solve`.
    """
    stages, (fields, kept) = _repairs(record), _parted(record)
    said = member_only if isinstance(member_only, dict) else {}
    for section in STAGE_SECTIONS:
        kept[section] = {name: stage for name, stage in record[section].items() if name not in stages}
    withheld = {
        "stages": stages,
        "fields": [*(f"{section}.{name}" for name in stages for section in STAGE_SECTIONS), *fields],
    }
    lists = {key: list(dict.fromkeys([*_texts(said.get(key)), *names])) for key, names in withheld.items()}
    return kept | {"member_only": lists | {"note": _NOTE} | said | lists}


def giveaways(data: Mapping[str, Any]) -> list[str]:
    """The parts of a draft that its open form would lack. Raises `InseparableError` as `open_form` does."""
    return [*(["fixed"] if "fixed" in data["implementations"] else []), *_parted(data)[0]]


def _repairs(record: Mapping[str, Any]) -> list[str]:
    """`fixed`, and any further stage that passes, which is a repair too."""
    recordings = record["verification"].items()
    passing = (name for name, item in recordings if isinstance(item, dict) and item.get("passed") is True)
    return list(dict.fromkeys(["fixed", *passing]))


def _parted(data: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The names of what is withheld apart from stages, and the data without that."""
    kept = {key: value for key, value in data.items() if key not in _ABOUT_THE_REPAIR}
    withheld = [key for key in _ABOUT_THE_REPAIR if key in data]
    kept |= (reworded := without_the_message(data))
    withheld += reworded
    if isinstance(provenance := data.get("provenance"), dict):
        kept["provenance"] = {key: provenance[key] for key in provenance if key not in _LEADING_TO_THE_REPAIR}
        withheld += (f"provenance.{key}" for key in _LEADING_TO_THE_REPAIR if key in provenance)
    if (oracle := as_oracle(data.get(ORACLE_FIELD))) and (rest := without_solve(oracle)) != oracle:
        kept[ORACLE_FIELD] = rest
        withheld.append(f"{ORACLE_FIELD}.solve")
        if not rest:
            del kept[ORACLE_FIELD]
    return withheld, kept


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
