"""A case folder as a sealed record."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from failuremap.corpus.loader import records_at_stake, validated
from failuremap.corpus.parsing import parse
from failuremap.model.draft import Draft
from failuremap.model.errors import InputError
from failuremap.model.execution import Execution
from failuremap.model.grade import GradeStatus
from failuremap.model.record import Record
from failuremap.rules.drafting import open_form, recorded, sealed, unsealable
from failuremap.rules.revision import as_the_gate_judges
from failuremap.workflows.grading.calibration import Calibration, calibrated
from failuremap.workflows.recording import Attestation, as_read, first_runs, verified
from failuremap.workflows.steps import in_order
from failuremap.workflows.verify import Verifier


def pack(draft: Draft, verifier: Verifier, *, withhold_fixed: bool, replacing: str) -> Attestation:
    """A repair is verified even if it is then withheld."""
    if withhold_fixed and "fixed" not in draft.data["implementations"] and "member_only" not in draft.data:
        raise InputError(f"{draft.places['']}: --withhold-fixed needs a fixed.py to withhold")
    runs = first_runs(draft.data, verifier)
    if isinstance(runs, Attestation):
        return runs
    attestation = attested(draft.data, runs, verifier)
    if attestation.record is None:
        return attestation
    record = dict(attestation.record)
    forms = [record, sealed(open_form(record, draft.data.get("member_only")))] if withhold_fixed else [record]
    advice = tuple(dict.fromkeys(_advice_on_grading(forms, verifier)))
    return replace(attestation, record=_with_the_old_digest(forms[-1], replacing), advice=advice)


def attested(data: Mapping[str, Any], runs: Mapping[str, Execution], verifier: Verifier) -> Attestation:
    """The record that these runs make of a draft, sealed, if the gate would accept it."""
    unsealed = recorded(data, runs, verifier.environment.python)
    if findings := list(islice(unsealable({"member_only": data.get("member_only")} | unsealed), 10)):
        return Attestation.refused(findings)
    record = sealed(unsealed)
    return Attestation.of(as_the_gate_judges(verified(record, verifier), (), strict=False), record)


def _advice_on_grading(forms: Sequence[Mapping[str, Any]], verifier: Verifier) -> Iterator[str]:
    records = [record for record in map(as_read, forms) if isinstance(record, Record)]
    calibrating = (
        calibrated(record, verifier.sandbox.options, variants=True, trust=False) for record in records
    )
    with closing(verifier.new_pool()) as pool:
        calibrations = in_order(pool, calibrating)
    for calibration in calibrations:
        if isinstance(calibration, Calibration):
            yield from (f"faulty variant (warning): {fault}" for fault in calibration.faulty)
        elif calibration.status is GradeStatus.UNGRADABLE:
            yield f"ungradable (warning): no repair of it can be graded: {calibration.reason}"
        else:
            yield f"whether it can be graded is not known (warning): {calibration.reason}"


def _with_the_old_digest(record: dict[str, Any], path: str) -> Mapping[str, Any]:
    """Another version of Python that prints the same is no change to the record."""
    old = next(map(validated, map(parse, records_at_stake(path, 1))), None)
    if not isinstance(old, Record) or not (python := old.get("provenance", "python") or "").isascii():
        return record
    as_before = sealed(record | {"provenance": record["provenance"] | {"python": python}})
    return as_before if as_before["sha256"] == old.get("sha256") else record
