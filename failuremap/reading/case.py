"""A record prepared for reading, with the words that a terminal and a site both use. Nothing is run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TextIO

from failuremap.corpus.loader import as_record, validated
from failuremap.corpus.lookup import find_one
from failuremap.corpus.pointer_lines import located
from failuremap.corpus.schema import stages_are_well_formed
from failuremap.projects.project_script import END_OF_THE_MENDS
from failuremap.reading.check_calls import calls_of
from failuremap.record.check_pairs import Change, CheckKey, changes
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Finding
from failuremap.record.record import Record, Rejected, Stage
from failuremap.syntax.sequence_diff import LineMatcher
from failuremap.verifying.consistency import inspect
from failuremap.writing.escaping import inert_lines, json_text

STAGE_TITLES = {"broken": "The failure", "attempt": "The unsuccessful fix", "fixed": "The repair"}
STAGE_PROSE = {"broken": "failure", "attempt": "failed_approach", "fixed": "repair"}
CHANGE_STYLES = {Change.MENDED: "green", Change.BROKE: "bold red", Change.STILL_FAILS: "red"}
DIGEST_NOTES = {
    CaseDigest.OK: "It matches the record.",
    CaseDigest.MISMATCH: "It does not match the record.",
    CaseDigest.UNCHECKED: "It is unchecked: only an fmap-1 digest can be recomputed.",
}
_MOST_LINES_COMPARED = 20_000


@dataclass(frozen=True, slots=True)
class Case:
    """A record with what can be said of it without running anything.

    `changes` says, for each stage after `broken`, what became of each of its checks since `broken`.
    """

    record: Record
    changes: Mapping[str, tuple[Change, ...]]
    calls: Mapping[CheckKey, str]
    case_digest: CaseDigest
    findings: tuple[Finding, ...]


def read_case(name: str, records: str | None) -> Case | Rejected:
    """The named record as a case.

    A faulty record is returned with its findings, if its stages can be read.
    """
    document = find_one(name, records)
    if isinstance(document, Rejected):
        return document
    entry = validated(document)
    if isinstance(entry, Record):
        inspection = inspect(entry)
        findings = located(inspection.findings, entry.text, entry.origin.line, entry.origin.column)
        return as_case(entry, inspection.case_digest, findings)
    if stages_are_well_formed(document.data):
        return as_case(as_record(document), CaseDigest.UNCHECKED, entry.findings)
    return entry


def as_case(record: Record, digest: CaseDigest, findings: tuple[Finding, ...]) -> Case:
    broken, *later = record.stages
    baseline = broken.recording.observations
    changed = {stage.name: changes(baseline, stage.recording.observations) for stage in later}
    return Case(record, changed, calls_of(record), digest, findings)


def part_to_read(record: Record, stage: Stage) -> str:
    """A stage's script; or only its start, if the rest is a project that every stage has alike."""
    rests = {item.source.partition(END_OF_THE_MENDS)[2] for item in record.stages if record.holds_a_project}
    return stage.source.partition(END_OF_THE_MENDS)[0] if len(rests) == 1 else stage.source


def diff_lines(before: str, after: str) -> list[str]:
    """A unified diff without its heading. Each line starts with `-`, `+`, `@` or a space."""
    old, new = inert_lines(before), inert_lines(after)
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [f"@@ The scripts are too long to compare: over {_MOST_LINES_COMPARED:,} lines. @@"]
    lines = []
    for steps in LineMatcher(old, new).get_grouped_opcodes(2):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = steps[0], steps[-1]
        lines.append(f"@@ -{old_first + 1},{old_last - old_first} +{new_first + 1},{new_last - new_first} @@")
        for kind, old_start, old_end, new_start, new_end in steps:
            if kind != "equal":
                lines += (f"-{line}" for line in old[old_start:old_end])
            lines += (f"{' ' if kind == 'equal' else '+'}{line}" for line in new[new_start:new_end])
    return lines


def write_record(record: Record, stream: TextIO) -> None:
    stream.write(json_text(record.data, indent=2) + "\n")
