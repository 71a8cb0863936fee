"""Whether the runs of a stage's script reproduce its recording."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.grids import as_grids
from failuremap.record.json_values import brief, contrast, pointer
from failuremap.record.printed_result import find_result
from failuremap.record.record import Record, Stage
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.sandbox.options import Capabilities
from failuremap.verifying.observations import differences

DOES_NOT_FINISH = "does not finish"  # what the template's `check` records for a hang


_CODE_OF_ENDING = {
    Ending.SIGNALLED: Code.CRASH,
    Ending.TIMEOUT: Code.TIMEOUT,
    Ending.MEMORY: Code.MEMORY,
    Ending.OUTPUT_LIMIT: Code.OUTPUT_LIMIT,
}
_IN_A_TRACEBACK = re.compile(rb'File "script\.py", line ([0-9]{1,9})')
_MOST_CHECKS_NAMED = 10_000
_MISMATCHES = (Code.OBSERVATION, Code.EXIT_CODE, Code.STDOUT, Code.CRASH)
# No difference between the runners explains these, and waiting for them twice is costly.
_SAME_UNDER_ANY_RUNNER = (Ending.TIMEOUT, Ending.OUTPUT_LIMIT, Ending.HARNESS_FAULT)


def reproduction(
    stage: Stage, runs: Sequence[Execution], sandbox: Capabilities, *, stdout_agrees: bool
) -> Iterator[Finding]:
    """The findings from comparing a stage's runs with its recording. Run k was given hash seed k.

    `stdout_agrees` says that the recorded stdout holds the recorded observations. Equal bytes then prove
    equal observations, and are not parsed again.
    """
    return (as_far_as_it_proves(item, sandbox) for item in _departures(stage, runs, sandbox, stdout_agrees))


def as_far_as_it_proves(finding: Finding, sandbox: Capabilities) -> Finding:
    """The finding, made `inconclusive` if it comes from a sandbox that cannot refute a record."""
    if sandbox.can_refute or finding.code is Code.SANDBOX:
        return finding
    return replace(finding, code=Code.INCONCLUSIVE, message=f"in {sandbox.name}, {finding.message}")


def _departures(
    stage: Stage, runs: Sequence[Execution], sandbox: Capabilities, stdout_agrees: bool
) -> Iterator[Finding]:
    sound = _sound(stage, runs)
    if spoilt := next((run for seed, run in enumerate(runs) if seed not in sound), None):
        yield _about_the_script(Code.SANDBOX, stage.name, spoilt.cause or spoilt.doubt)
    if not sound:
        return
    first = runs[min(sound)]
    if (seed := _first_to_differ(sound)) is not None:
        yield _flaky(stage, runs, (min(sound), seed), sandbox)
        if any(_prints_and_exits_as_recorded(stage, run) for run in sound.values()):
            return
    if not (stdout_agrees and _prints_and_exits_as_recorded(stage, first)):
        yield from _mismatches(stage, first)
    yield from _stderr(stage, first)


def _sound(stage: Stage, runs: Sequence[Execution]) -> dict[int, Execution]:
    """By seed, the runs that the machine did not spoil. What they prove stands, whatever befell the rest."""
    return {
        seed: run
        for seed, run in enumerate(runs)
        if run.ending is not Ending.HARNESS_FAULT
        and (not run.doubt or _prints_and_exits_as_recorded(stage, run))
    }


def needs_the_reference(stage: Stage, runs: Sequence[Execution]) -> bool:
    """Whether runs made by `fork` differ from the recording in a way that `spawn` must decide.

    Runs that differ from each other are not made again: a second round could only hide a flaky script.
    """
    compared = _sound(stage, runs) or {0: runs[0]}
    first = compared[min(compared)]
    if first.ending in _SAME_UNDER_ANY_RUNNER or _first_to_differ(compared) is not None:
        return False
    return not _prints_and_exits_as_recorded(stage, first) or any(_stderr(stage, first))


def python_version(record: Record, findings: Sequence[Finding], running: str) -> Iterator[Finding]:
    """A warning if a run does not match and the record was made under another version of Python.

    No version is blamed for a check that is lost, added or moved.
    """
    recorded = record.get("provenance", "python")
    if not recorded or f"{running}.".startswith(f"{recorded}."):
        return
    if any(finding.code in _MISMATCHES and not finding.is_of_a_whole_check for finding in findings):
        message = f"recorded under Python {recorded[:40]} and run under {running}; choose one with --python"
        yield Finding(Code.PYTHON_VERSION, message, "/provenance/python", severity=Severity.WARNING)


def text_of(output: bytes) -> str:
    """Decode output without loss, so that comparing the texts compares the bytes."""
    return output.decode("utf-8", "surrogateescape")


def last_words(run: Execution) -> str:
    return text_of(run.stderr).strip().rpartition("\n")[2]


def _prints_and_exits_as_recorded(stage: Stage, run: Execution) -> bool:
    return run.exit_code == stage.recording.exit_code and text_of(run.stdout) == stage.recording.stdout


def _first_to_differ(runs: Mapping[int, Execution]) -> int | None:
    first = runs[min(runs)]
    for seed, run in runs.items():
        if (run.ending, run.exit_code, run.stdout) != (first.ending, first.exit_code, first.stdout):
            return seed
    return None


def _about_the_script(code: Code, stage: str, message: str) -> Finding:
    return Finding(code, message, pointer("implementations", stage, "source"), stage)


def lack_of_a_result(stage: str, run: Execution) -> Finding | None:
    """Why a run cannot be recorded, if it cannot."""
    if run.ending is Ending.HARNESS_FAULT or run.doubt:
        return _about_the_script(Code.SANDBOX, stage, run.cause or run.doubt)
    return (
        None if run.ending is Ending.EXITED and find_result(text_of(run.stdout)) else _no_result(stage, run)
    )


def _no_result(stage: str, run: Execution) -> Finding:
    if run.ending is not Ending.EXITED:
        return _about_the_script(_CODE_OF_ENDING[run.ending], stage, run.cause)
    said = last_words(run)
    cause = f"exited with status {run.exit_code} and printed no result"
    cause += f"; stderr ends with {brief(said, 200)}" if said else ""
    lines = _IN_A_TRACEBACK.findall(run.stderr)
    return replace(_about_the_script(Code.CRASH, stage, cause), script_line=int(lines[-1]) if lines else None)


def _mismatches(stage: Stage, run: Execution) -> list[Finding]:
    """The most specific account of how one run differs from the recording."""
    recording, stdout = stage.recording, text_of(run.stdout)
    result = find_result(stdout) if run.ending is Ending.EXITED else None
    if result is None:
        return [_no_result(stage.name, run)]
    checks = [
        replace(
            _differs(Code.OBSERVATION, stage, item.subject, item.recorded, item.printed),
            pointer=item.pointer(stage.name),
            check=item.check,
        )
        for item in differences(recording.observations, result.observations())
        if not item.only_rounded
    ]
    if checks:
        return checks
    if run.exit_code != recording.exit_code:
        return [_differs(Code.EXIT_CODE, stage, "exit_code", recording.exit_code, run.exit_code)]
    if stdout != recording.stdout:
        return [_differs(Code.STDOUT, stage, "stdout", recording.stdout, stdout)]
    return []


def _stderr(stage: Stage, run: Execution) -> Iterator[Finding]:
    recorded, observed = stage.recording.stderr, text_of(run.stderr)
    if recorded is not None and recorded != observed and _prints_and_exits_as_recorded(stage, run):
        yield replace(_differs(Code.STDERR, stage, "stderr", recorded, observed), severity=Severity.WARNING)


def _differs(code: Code, stage: Stage, subject: str, recorded: Any, observed: Any) -> Finding:
    message = "{}: recorded {}, observed {}".format(subject, *contrast(recorded, observed, 60))
    left, right = contrast(recorded, observed, 240 if code is Code.OBSERVATION else 90)
    place = pointer("verification", stage.name, subject)
    old, new = as_grids(recorded, observed)
    grids = (old, new) if old and new and old != new else None
    return Finding(code, message, place, stage.name, recorded=left, observed=right, grids=grids)


def _flaky(stage: Stage, runs: Sequence[Execution], seeds: tuple[int, int], sandbox: Capabilities) -> Finding:
    what, left, right = _first_disagreement(*(runs[seed] for seed in seeds))
    one, other = (
        f"with PYTHONHASHSEED={seed}" if sandbox.can_set_hash_seed else f"in run {seed + 1}" for seed in seeds
    )
    message = f"runs differ: {what} {left} {one} and {right} {other}"
    return _about_the_script(Code.FLAKY, stage.name, message)


def _first_disagreement(first: Execution, other: Execution) -> tuple[str, str, str]:
    if first.cause or other.cause or first.stdout == other.stdout:
        left, right = (run.cause or f"exited with status {run.exit_code}" for run in (first, other))
        return "the script", left, right
    results = find_result(text_of(first.stdout)), find_result(text_of(other.stdout))
    if results[0] and results[1]:
        baseline = list(islice(results[0].observations(), _MOST_CHECKS_NAMED))
        for item in differences(baseline, islice(results[1].observations(), _MOST_CHECKS_NAMED)):
            return (f"{item.subject} gave", *contrast(item.recorded, item.printed, 60))
    return ("stdout was", *contrast(text_of(first.stdout), text_of(other.stdout), 60))
