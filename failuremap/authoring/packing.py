"""Making sealed records of case folders."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from failuremap.authoring.case_folder import read_folder
from failuremap.authoring.drafts import Draft, may_be_packed_over, recorded, sealed, unsealable
from failuremap.authoring.recording import Attestation, as_read, first_runs, record_to_replace, save, verified
from failuremap.authoring.withholding import InseparableError, giveaways, open_form
from failuremap.corpus.lookup import ID
from failuremap.errors import InputError, RefusedError, UnjudgedError
from failuremap.gating.revision_rules import as_the_gate_judges
from failuremap.grading.calibration import Calibration, calibrated
from failuremap.grading.grades import GradeStatus
from failuremap.grading.judgement import all_pass, observed
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.repair_runs import apart, if_possible
from failuremap.grading.script_parts import Parts
from failuremap.pools.steps import Steps, in_order, together
from failuremap.record.json_values import pointer
from failuremap.record.record import ORACLE_FIELD, Record, Stage, holds_a_project
from failuremap.sandbox.jobs import Execution
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.reproduction import DOES_NOT_FINISH
from failuremap.verifying.verifier import Progress, Verifier, in_phase
from failuremap.writing.notices import progress_of, warn

_SHORT_RUN_SHARE = 0.1  # of --timeout; the run is only for advice


def pack_folders(
    folders: Sequence[str],
    output: str,
    verifier: Callable[[], Verifier],
    *,
    withhold_fixed: bool,
    publish_fixed: bool,
) -> int:
    """Pack each folder, whatever becomes of the others, and return the worst exit status.

    `verifier` is called only once a folder has been read, so a faulty one is named even with no sandbox.
    """

    def packed(folder: str, draft: Draft, old: Mapping[str, Any] | None) -> Attestation:
        with progress_of(folder) as progress:
            return pack(draft, verifier(), progress, withhold_fixed=withhold_fixed, replacing=old)

    status, folder_of = 0, dict[str, str]()
    for folder in dict.fromkeys(folders):
        try:
            draft = read_folder(folder)
            file = _file_for(draft, output) if output.endswith(("/", os.sep)) else output
            if (first := folder_of.setdefault(file, folder)) != folder:
                raise InputError(f"{folder} has the id of {first}, so it was not packed")
            old = record_to_replace("pack", file, draft, partial(may_be_packed_over, draft=draft.data))
            if not (withhold_fixed or publish_fixed):
                _refuse_to_reveal(draft, old, file)
            save(partial(packed, folder, draft, old), draft, verifier().environment, file)
        except (InputError, RefusedError, UnjudgedError) as error:
            warn(str(error))
            status = max(status, error.exit_status)
    return status


def pack(
    draft: Draft,
    verifier: Verifier,
    progress: Progress,
    *,
    withhold_fixed: bool,
    replacing: Mapping[str, Any] | None,
) -> Attestation:
    """Record, seal and verify a draft. Its `fixed` stage is verified even if it is then withheld."""
    if withhold_fixed:
        _refuse_what_cannot_be_withheld(draft)
    runs = first_runs(draft.data, in_phase("recording", verifier, progress))
    if isinstance(runs, Attestation):
        return runs
    attestation = attested(draft.data, runs, in_phase("verifying under five hash seeds", verifier, progress))
    if attestation.record is None:
        return attestation
    record = dict(attestation.record)
    forms = [record, sealed(open_form(record, draft.data.get("member_only")))] if withhold_fixed else [record]
    advice = tuple(
        dict.fromkeys(_advice_on_grading(forms, in_phase("trying the grader", verifier, progress)))
    )
    withheld = tuple(forms[-1]["member_only"]["fields"]) if withhold_fixed else ()
    record = _with_the_old_digest(forms[-1], replacing)
    return replace(attestation, record=record, advice=advice, withheld=withheld)


def _refuse_to_reveal(draft: Draft, old: Mapping[str, Any] | None, file: str) -> None:
    """Raise `InputError` if packing would publish what the case or its old record says is withheld."""
    for place, data in ((file, old or {}), (draft.places[""], draft.data)):
        if "member_only" not in data:
            continue
        try:
            parts = giveaways(draft.data)
        except InseparableError:
            parts = [ORACLE_FIELD]
        if parts:
            raise InputError(
                f"{place} withholds the repair, and this would publish {', '.join(parts)}; "
                "give --withhold-fixed, or --publish-fixed if you mean to"
            )


def _refuse_what_cannot_be_withheld(draft: Draft) -> None:
    if "fixed" not in draft.data["implementations"] and "member_only" not in draft.data:
        raise InputError(f"{draft.places['']}: --withhold-fixed needs a fixed.py to withhold")
    broken, attempt = (draft.data["implementations"][stage]["source"] for stage in ("broken", "attempt"))
    if (
        holds_a_project(draft.data)
        and "the real fix" in str(draft.data.get("failed_approach"))
        and attempt != broken
    ):
        raise RefusedError(
            f"{draft.places['']}: its attempt was made from the real fix, and would give that away; "
            "replace attempt.py, and say so in failed_approach"
        )
    try:
        giveaways(draft.data)
    except InseparableError as error:
        place = draft.places.get(pointer(ORACLE_FIELD), f"{draft.places['']}: {ORACLE_FIELD}")
        raise RefusedError(
            f"{place}: its solve cannot be withheld: {error}. "
            "Change that, or move the oracle to a private folder for --oracles"
        ) from None


def attested(data: Mapping[str, Any], runs: Mapping[str, Execution], verifier: Verifier) -> Attestation:
    """The record that these runs make of a draft, sealed, if the gate would accept it."""
    unsealed = recorded(data, runs, verifier.environment.python)
    if findings := list(islice(unsealable({"member_only": data.get("member_only")} | unsealed), 10)):
        return Attestation.refused(findings)
    record = sealed(unsealed)
    return Attestation.of(as_the_gate_judges(verified(record, verifier), (), strict=verifier.strict), record)


def _advice_on_grading(forms: Sequence[Mapping[str, Any]], verifier: Verifier) -> list[str]:
    records = [record for record in map(as_read, forms) if isinstance(record, Record)]
    with closing(verifier.new_pool()) as pool:
        advice = in_order(pool, (_advice(record, verifier.sandbox.options) for record in records))
    return [line for lines in advice for line in lines]


def _advice(record: Record, options: RunOptions) -> Steps[list[str]]:
    calibration = yield from calibrated(record, options, variants=_reads_n(record), trust=False)
    if isinstance(calibration, Calibration):
        slow = yield from together(_if_only_slow(stage, calibration.jobs) for stage in record.stages)
        return [*(f"faulty variant (warning): {fault}" for fault in calibration.faulty), *filter(None, slow)]
    if calibration.status is GradeStatus.UNGRADABLE:
        return [f"ungradable (warning): no repair of it can be graded: {calibration.reason}"]
    return [f"whether it can be graded is not known (warning): {calibration.reason}"]


def _reads_n(record: Record) -> bool:
    """Whether any stage reads `N`. If none does, the other variants would only repeat the recorded one."""
    try:
        return any(script.has_variants for script in Parts.of(record).stages.values())
    except SyntaxError:
        return False


def _if_only_slow(stage: Stage, jobs: RepairJobs) -> Steps[str | None]:
    """A warning if a stage only runs out of steps, and so passes as a repair, which has no step limit."""
    failing = [item.actual for item in stage.recording.observations if not item.passed]
    if not failing or any(actual != DOES_NOT_FINISH for actual in failing):
        return None
    code = jobs.parts.stages[stage.name].as_a_repair()
    tried = yield from if_possible(apart(jobs, code, jobs.parts.broken.n, _SHORT_RUN_SHARE))
    if not tried or not all_pass(observed(tried.run.stdout), len(stage.recording.observations)):
        return None
    return (
        f"only slow (warning): {stage.name} passes as a repair, which is held to --timeout and not to steps; "
        "give it a check that takes it longer than that"
    )


def _with_the_old_digest(record: dict[str, Any], old: Mapping[str, Any] | None) -> dict[str, Any]:
    """The record, with the old one's Python version and digest if that version is all that has changed."""
    match old:
        case {"provenance": {"python": str(python)}, "sha256": digest} if python.isascii():
            as_before = sealed(record | {"provenance": record["provenance"] | {"python": python}})
            if as_before["sha256"] == digest:
                return as_before
    return record


def _file_for(draft: Draft, folder: str) -> str:
    if not (isinstance(name := draft.data.get("id"), str) and ID.fullmatch(name)):
        raise RefusedError(
            f"{draft.places['']}: an id is capital letters, a hyphen and digits; not {name!r:.60}"
        )
    return os.path.join(folder, f"{name}.json")
