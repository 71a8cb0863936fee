"""What a record shows without a run, and the status that findings give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from failuremap.record.digests import SCHEME, CaseDigest, case_digest, source_digest
from failuremap.record.findings import UNJUDGED, Code, Finding, Severity
from failuremap.record.json_values import MISSING, brief, contrast, pointer, same
from failuremap.record.printed_result import Result, find_result
from failuremap.record.record import Observation, Record, Stage, stage_names
from failuremap.verifying.observations import differences, same_but_for_rounding
from failuremap.verifying.rows import Status


@dataclass(frozen=True, slots=True)
class Inspection:
    """What a record shows before anything runs. A source whose digest does not match is not `runnable`."""

    case_digest: CaseDigest
    findings: tuple[Finding, ...]
    runnable: tuple[Stage, ...]


def inspect(record: Record) -> Inspection:
    digest, about_the_case = case_digest(record)
    about_sources = [source_digest(stage.name, stage.source, stage.sha256) for stage in record.stages]
    return Inspection(
        digest,
        (*filter(None, [about_the_case, *about_sources]), *_inconsistencies(record)),
        tuple(stage for stage, finding in zip(record.stages, about_sources, strict=True) if finding is None),
    )


def status(findings: Sequence[Finding], *, strict: bool) -> Status:
    """The status that these findings give. A proved fault wins over whatever could not be judged."""
    codes = {finding.code for finding in findings if strict or finding.severity is Severity.ERROR}
    if codes - UNJUDGED:
        return Status.FAILED
    return Status.ERROR if codes else Status.VERIFIED


def _inconsistencies(record: Record) -> Iterator[Finding]:
    """Every rule by which a record must agree with itself."""
    yield from _stages_pair_up(record)
    yield from _one_family(record)
    whole = []
    for stage in record.stages:
        of_stdout = list(_stdout_holds_the_observations(record, stage))
        # The other rules count the observations, and would each report a lost one again.
        if any(finding.is_of_a_whole_check for finding in of_stdout):
            yield from of_stdout
        else:
            whole.append(stage)
            yield from (*_flags(stage), *of_stdout, *_outcome(stage))
    yield from _check_count(record, whole)
    yield from _same_fixtures(whole)


def _inconsistent(stage: Stage, field: str, message: str) -> Finding:
    return Finding(Code.INCONSISTENT, message, pointer("verification", stage.name, field), stage.name)


def _stages_pair_up(record: Record) -> Iterator[Finding]:
    """Every script has a recording, and every recording a script."""
    for section, field, lacking in (
        ("implementations", "source", "a script but no recording"),
        ("verification", "stdout", "a recording but no script"),
    ):
        for name in stage_names(record.data[section], having=field):
            if record.stage(name) is None:
                yield Finding(Code.INCONSISTENT, f"this stage has {lacking}", pointer(section, name), name)


def _one_family(record: Record) -> Iterator[Finding]:
    family, repeated = record.get("family"), record.get("provenance", "family")
    if None not in (family, repeated) and family != repeated:
        message = "family is {}, but provenance.family is {}".format(*contrast(family, repeated, 60))
        yield Finding(Code.INCONSISTENT, message, "/provenance/family")


def _check_count(record: Record, stages: Sequence[Stage]) -> Iterator[Finding]:
    claimed = record.get("checks")
    for stage in stages:
        if claimed != (count := len(stage.recording.observations)):
            message = f"checks is {brief(claimed)}, but the stage has {count} observations"
            yield Finding(Code.INCONSISTENT, message, "/checks", stage.name)


def _flags(stage: Stage) -> Iterator[Finding]:
    """A stage passes when it has checks and they all pass, and exits 0 exactly then."""
    recording = stage.recording
    failing = sum(not observation.passed for observation in recording.observations)
    passes = bool(recording.observations) and not failing
    tally = f"{failing} of {len(recording.observations)} checks fail"
    if not recording.observations:
        tally = "a stage with no observations never passes"
    if recording.passed is not passes:
        yield _inconsistent(stage, "passed", f"passed is {str(recording.passed).lower()}, but {tally}")
    if (recording.exit_code == 0) is not passes:
        yield _inconsistent(stage, "exit_code", f"exit_code is {brief(recording.exit_code)}, but {tally}")


def _stdout_holds_the_observations(record: Record, stage: Stage) -> Iterator[Finding]:
    recording = stage.recording
    result = find_result(recording.stdout)
    if result is None:
        yield _inconsistent(stage, "stdout", "stdout holds no result object")
        return
    if result.passed is not recording.passed:
        message = f"passed is {str(recording.passed).lower()}, but stdout says otherwise"
        yield _inconsistent(stage, "passed", message)
    if not result.plainly_holds(recording.observations):
        yield from _observations_that_differ(stage, result)
    if len(result.items) == len(recording.observations):
        yield from islice(_further_fields(record, stage, result), 1)


def _observations_that_differ(stage: Stage, result: Result) -> Iterator[Finding]:
    for difference in differences(stage.recording.observations, result.observations()):
        recorded, printed = contrast(difference.recorded, difference.printed, 60)
        message = f"{difference.subject}: observations has {recorded}, but stdout has {printed}"
        if difference.field is None and not difference.is_moved:
            has, lacks = ("stdout", "observations")[:: 1 if difference.recorded is MISSING else -1]
            message = f"{difference.subject} is in {has}, but not in {lacks}"
        code, severity = Code.INCONSISTENT, Severity.ERROR
        if difference.only_rounded:
            code, severity = Code.ROUNDED, Severity.WARNING
            message += "; a JSON tool rounded it"
        yield Finding(
            code, message, difference.pointer(stage.name), stage.name, severity, check=difference.check
        )


def _further_fields(record: Record, stage: Stage, result: Result) -> Iterator[Finding]:
    """An observation's unknown fields match those in `stdout`. In a sealed record, `stdout` has them all."""
    sealed = record.get("digest_scheme") == SCHEME
    recorded = record.data["verification"][stage.name]["observations"]
    for index, (ours, printed) in enumerate(zip(recorded, result.items, strict=False)):
        if len(ours) > len(Observation._fields) and isinstance(printed, dict):
            for key in sorted(ours.keys() - Observation._fields):
                if (sealed or key in printed) and not same_but_for_rounding(
                    ours[key], printed.get(key, MISSING)
                ):
                    values = contrast(ours[key], printed.get(key, MISSING), 60)
                    message = "observations has {}, but stdout has {}".format(*values)
                    place = pointer("verification", stage.name, "observations", index, key)
                    yield Finding(Code.INCONSISTENT, message, place, stage.name, check=ours["check"])


def _outcome(stage: Stage) -> Iterator[Finding]:
    """`broken` and `attempt` fail at least one check, and `fixed` passes all of at least one."""
    observations = stage.recording.observations
    failing = [observation.check for observation in observations if not observation.passed]
    if stage.name in ("broken", "attempt") and not failing:
        message = f"{stage.name} must fail at least one check, but it fails none"
    elif stage.name == "fixed" and failing:
        message = f"fixed must pass every check, but it fails {brief(failing[0])}"
    elif stage.name == "fixed" and not observations:
        message = "fixed must pass every check, but it reports none"
    else:
        return
    yield Finding(Code.OUTCOME, message, pointer("verification", stage.name, "observations"), stage.name)


def _same_fixtures(stages: Sequence[Stage]) -> Iterator[Finding]:
    """Every stage faces the checks of the first: the same labels and expected values, in order."""
    for stage in stages[1:]:
        first = stages[0]
        pairs = zip_longest(first.recording.observations, stage.recording.observations)
        for index, (old, new) in enumerate(pairs):
            if not (old and new and old.check == new.check and same(old.expected, new.expected)):
                check = (new or old).check
                message = f"the checks differ from those of {first.name}, first at {brief(check)}"
                place = pointer("verification", stage.name, "observations", *([index] if new else []))
                yield Finding(Code.FIXTURES_DIFFER, message, place, stage.name, Severity.WARNING, check=check)
                break
