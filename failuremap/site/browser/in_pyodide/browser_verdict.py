"""Verifying a record in the browser, by the rules of `fmap verify`."""

from __future__ import annotations

import platform
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from failuremap.pools.steps import Steps
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import counted, same
from failuremap.record.printed_result import find_result
from failuremap.record.record import Observation, Record, Stage
from failuremap.sandbox.jobs import Ending, Execution, Job
from failuremap.sandbox.options import Capabilities, Runner
from failuremap.site.browser.in_pyodide import elements
from failuremap.site.browser.in_pyodide.elements import Answer, Child, Element, badge, cell, tag
from failuremap.verifying.causes import root_causes
from failuremap.verifying.consistency import inspect, status
from failuremap.verifying.reproduction import reproduction, text_of
from failuremap.verifying.rows import Status

PYODIDE = Capabilities(
    name="this browser",
    python="Python",
    runners=(Runner.WASM,),
    reference_runner=Runner.WASM,
    can_refute=False,
    can_set_hash_seed=False,
    can_choose_python=False,
    uses_the_kernel=False,
    refusals=(),
)
_CANNOT_REFUTE = (
    "This is Python {} on a 32-bit machine, where an honest script may print something else. So it can "
    "confirm a record but not refute one."
)
_MOST_FINDINGS, _MOST_CHECKS = 10, 100_000


def verified(record: Record, *, is_whole: bool, sites_verdict: str) -> Steps[Answer]:
    """Unless the record `is_whole`, the site has kept a part of it back, so its case digest cannot match."""
    inspection = inspect(record)
    on_paper = [item for item in inspection.findings if is_whole or item.code is not Code.CASE_DIGEST]
    runs = yield [Job(stage.source.encode(), Runner.WASM) for stage in inspection.runnable]
    run_of = {stage.name: run for stage, run in zip(inspection.runnable, runs, strict=True)}
    of_runs = [
        finding
        for stage in inspection.runnable
        for finding in reproduction(stage, [run_of[stage.name]], PYODIDE, stdout_agrees=False)
    ]
    findings = root_causes([*on_paper, *of_runs])
    details: list[Child] = list(_listed([item for item in findings if not record.stage(item.stage or "")]))
    for stage in record.stages:
        own = [item for item in findings if item.stage == stage.name]
        details.append(_stage(stage, run_of.get(stage.name), own, is_first=stage is record.stages[0]))
    if is_whole and inspection.case_digest is CaseDigest.OK:
        details.append(tag("p", "The case digest matches too.", style="muted"))
    if status(findings, strict=False) is Status.VERIFIED:
        words = (
            f"The sources match their digests, and {_each_of(record.stages)} printed and exited as recorded."
        )
        if sites_verdict != Status.VERIFIED:
            words += f" That does not undo this page's verdict, {sites_verdict}, for which fmap checked more."
        return Answer("verified", [tag("b", "Verified in this browser."), f" {words}"], details)
    headline: list[Child] = [tag("b", "It differs.")]
    if status(on_paper, strict=False) is not Status.VERIFIED:
        headline.append(" The record disagrees with itself, whichever Python runs it.")
    if differing := dict.fromkeys(str(item.stage) for item in of_runs if item.severity is Severity.ERROR):
        headline.append(f" Here, {' and '.join(differing)} did not run as recorded.")
        headline.append(f" {_CANNOT_REFUTE.format(platform.python_version())}")
    else:
        headline.append(
            tag("small", "That takes no run. By a run, this Python can confirm a record but not refute one.")
        )
    return Answer("differs", headline, details)


def _each_of(stages: Sequence[Stage]) -> str:
    return "both stages" if len(stages) == 2 else f"all {len(stages)} stages"


def _stage(stage: Stage, run: Execution | None, findings: Sequence[Finding], *, is_first: bool) -> Element:
    differs = status(findings, strict=False) is not Status.VERIFIED
    if run is None:
        facts = "its source does not match its digest, so it was not run"
    else:
        ending = f"exit {run.exit_code}" if run.ending is Ending.EXITED else run.cause
        facts = f"digest matches; {ending}, recorded as exit {stage.recording.exit_code}"
    summary: list[Child] = [
        tag("b", stage.name[:100]),
        " ",
        badge("differs", "weak") if differs else badge("as recorded", "held"),
        tag("span", f" {facts}", style="muted"),
    ]
    if stage.is_a_repair:
        return tag(
            "p",
            *summary,
            tag("span", ". It is a repair, so its values are not shown.", style="muted"),
            style="part",
        )
    return elements.folded(
        summary,
        *_listed(findings),
        *(_beside(stage, run, differs=differs) if run else ()),
        is_open=differs or is_first,
    )


def _listed(findings: Sequence[Finding]) -> Iterator[Element]:
    for finding in findings[:_MOST_FINDINGS]:
        yield tag("p", tag("code", f"{finding.code}:"), f" {finding.message}")
    if len(findings) > _MOST_FINDINGS:
        yield tag("p", f"There are {counted(len(findings) - _MOST_FINDINGS, 'more finding')}.", style="muted")


def _beside(stage: Stage, run: Execution, *, differs: bool) -> Iterator[Child]:
    result = find_result(text_of(run.stdout))
    pairs = list(
        zip_longest(
            stage.recording.observations, islice(result.observations(), _MOST_CHECKS) if result else ()
        )
    )
    are_alike = [bool(old and new and all(map(same, old, new))) for old, new in pairs]
    positions, note = elements.chosen_rows([not is_alike for is_alike in are_alike])
    rows = (row for position in positions for row in _rows(*pairs[position], is_alike=are_alike[position]))
    yield elements.table(("Check", "Recorded", "Seen here"), rows)
    yield note
    if differs and run.stderr:
        yield elements.block("Its stderr ends with", text_of(run.stderr)[-2_000:])


def _rows(old: Observation | None, new: Observation | None, *, is_alike: bool) -> Iterator[Child]:
    values = elements.contrasted(old.actual, new.actual) if old and new else None

    def side(position: int, item: Observation | None) -> list[Child]:
        if item is None:
            return ["Not made"]
        outcome = "The check passes" if item.passed is True else "The check fails"
        return [values[position] if values else elements.value(item.actual), tag("small", outcome)]

    label = next(item.check for item in (old, new) if item)
    yield tag(
        "tr",
        tag("th", str(label)[:300], scope="row"),
        cell("Recorded", *side(0, old)),
        cell(
            "Seen here",
            *side(1, new),
            tag("b", "The same" if is_alike else "Differs"),
            tone="held" if is_alike else "weak",
        ),
    )
    if old and new:
        yield elements.wide_row(elements.grids(("Recorded", old.actual), ("Seen here", new.actual)))
