"""Once a record has run, telling the cause of a fault from the findings that only follow from it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import pointer
from failuremap.verifying.observations import MOST_DIFFERENCES

_COMPARED_WITH_A_RUN = re.compile(
    r"/verification/[^/]*/observations(/[0-9]+(/(check|actual|expected|passed))?)?"
)


def root_causes(findings: Sequence[Finding]) -> list[Finding]:
    """The findings without their echoes. An error is dropped only for another, so the status is the same."""
    kept = list(findings)
    for stage in dict.fromkeys(finding.stage for finding in findings):
        if stage is not None:
            kept = _without_echoes_of_lost_checks(_with_stdout_blamed(kept, stage), stage)
    return kept


def _with_stdout_blamed(findings: list[Finding], stage: str) -> list[Finding]:
    """Where `observations` and `stdout` disagree and the run bears out the first, the second is at fault."""
    of_the_run = _of_the_run(findings, stage)
    if not 0 < len(of_the_run) < MOST_DIFFERENCES:  # at the limit, a check that is not named may differ too
        return findings
    disproved, stdout = {item.check for item in of_the_run}, pointer("verification", stage, "stdout")
    borne_out = {item for item in _against_stdout(findings, stage) if item.check not in disproved}
    if not borne_out:
        return findings
    note = "; the run agrees with observations, so stdout is wrong"
    return [
        replace(item, pointer=stdout, message=item.message + note) if item in borne_out else item
        for item in findings
        if not (item.pointer == stdout and item in of_the_run)
    ]


def _without_echoes_of_lost_checks(findings: list[Finding], stage: str) -> list[Finding]:
    """A check that a recording has lost, gained or moved is reported once."""
    told = {item.check for item in _against_stdout(findings, stage) if item.is_of_a_whole_check}
    whole = [item for item in _of_the_run(findings, stage) if item.is_of_a_whole_check]
    proved = {item.check for item in whole if item.code is Code.OBSERVATION}

    def is_an_echo(item: Finding) -> bool:
        if item.code is Code.FIXTURES_DIFFER:
            return bool(proved) and stage in (item.stage, "broken")
        if item.pointer == "/checks":
            return bool(proved) and item.stage == stage
        return item.check in told and item in whole

    return [item for item in findings if not is_an_echo(item)]


def _of_the_run(findings: list[Finding], stage: str) -> list[Finding]:
    return [item for item in _errors(findings, stage) if item.observed is not None]


def _against_stdout(findings: list[Finding], stage: str) -> list[Finding]:
    return [
        item
        for item in _errors(findings, stage)
        if item.code is Code.INCONSISTENT and _COMPARED_WITH_A_RUN.fullmatch(item.pointer)
    ]


def _errors(findings: list[Finding], stage: str) -> list[Finding]:
    return [item for item in findings if item.stage == stage and item.severity is Severity.ERROR]
