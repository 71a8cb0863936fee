"""A case folder as a sealed record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from failuremap.corpus.loader import records_at_stake, validated
from failuremap.corpus.parsing import parse
from failuremap.model.draft import Draft
from failuremap.model.errors import InputError
from failuremap.model.record import Record
from failuremap.rules.drafting import open_form, recorded, sealed, unsealable
from failuremap.rules.revision import as_the_gate_judges
from failuremap.workflows.recording import Attestation, first_runs, verified
from failuremap.workflows.verify import Verifier


def pack(draft: Draft, verifier: Verifier, *, withhold_fixed: bool, replacing: str) -> Attestation:
    """A repair is verified even if it is then withheld."""
    if withhold_fixed and "fixed" not in draft.data["implementations"] and "member_only" not in draft.data:
        raise InputError("--withhold-fixed needs a fixed.py to withhold")
    runs = first_runs(draft.data, verifier)
    if isinstance(runs, Attestation):
        return runs
    unsealed = recorded(draft.data, runs, verifier.environment.python)
    if findings := list(islice(unsealable({"member_only": draft.data.get("member_only")} | unsealed), 10)):
        return Attestation.refused(findings)
    record = sealed(unsealed)
    attestation = Attestation.of(as_the_gate_judges(verified(record, verifier), (), strict=False), record)
    if attestation.record is None:
        return attestation
    if withhold_fixed:
        record = sealed(open_form(record, draft.data.get("member_only")))
    return replace(attestation, record=_with_the_old_digest(record, replacing))


def _with_the_old_digest(record: dict[str, Any], path: str) -> Mapping[str, Any]:
    """Another version of Python that prints the same is no change to the record."""
    old = next(map(validated, map(parse, records_at_stake(path, 1))), None)
    if not isinstance(old, Record) or not (python := old.get("provenance", "python") or "").isascii():
        return record
    as_before = sealed(record | {"provenance": record["provenance"] | {"python": python}})
    return as_before if as_before["sha256"] == old.get("sha256") else record
