"""Making a record from the text of a published case page, if running its scripts confirms the page."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from failuremap.authoring.drafts import Draft, printed_by
from failuremap.authoring.recording import Attestation, first_runs, verified
from failuremap.corpus.file_reading import read_text
from failuremap.errors import RefusedError
from failuremap.record.digests import sha256_of, source_mismatches
from failuremap.record.findings import Code
from failuremap.record.json_values import allow_long_integers, pointer
from failuremap.record.printed_result import find_result
from failuremap.record.record import KNOWN_STAGES
from failuremap.sandbox.jobs import Execution
from failuremap.verifying.reproduction import text_of
from failuremap.verifying.verifier import Verifier

_LONGEST_LANDMARK = 500
_STAGE_END = r"SHA-256 ?/ ?([0-9a-fA-F]{64})"
_EXIT = r"(?:[123] / .*)?Exit (-?[0-9]{1,9})"
_TABLE_HEAD = r"(?i)Boundary fixture Actual Expected Outcome"
_BETWEEN_QUOTED_CELLS = re.compile(r"(?<!\s)\s+`|`\s+`?")  # for a page whose tabs have become spaces
_BREADCRUMB = r"([A-Z]+-[0-9]+) ?/ ?(.+) / ([^/]+)"
_COUNTS = r".*?(?:Variant ([0-9]{1,9})\D*)?(?<![0-9])([0-9]{1,9}) checks? per implementation.*"
_SECTIONS = {
    "root cause": "root_cause",
    "the failure": "failure",
    "case contract": "contract",
    "why this case matters": "relevance",
    "held in the member archive": "withheld",
    "verification & scope": "limitations",
}
_FIELDS = {
    *("id", "title", "abstract", "category", "variant", "checks", "failed_approach", "member_only"),
    *("provenance", "implementations", "verification", "sha256", "verified", *_SECTIONS.values()),
}
_OF_PROVENANCE = {"created_by", "split", "python", "generated_at", "note"}
_IMPORTED = "Imported from the text of its case page"
_UNSUCCESSFUL = "Unsuccessful approach:"
_RECORDED = r"Observations recorded using Python (\S+) at (\S+?)\.?"
_CASE_DIGEST = r"Case digest ?/ ?([0-9a-fA-F]{64})"


def import_page(draft: Draft, verifier: Verifier) -> Attestation:
    """Run the page's scripts, and return the record or the findings against it.

    The record keeps the page's tables and exit statuses, so that verifying it tests what the page claims.
    """
    if findings := source_mismatches(draft.data["implementations"]):
        return Attestation.refused(findings)
    runs = first_runs(draft.data, verifier)
    if isinstance(runs, Attestation):
        return runs
    recordings = {
        name: _as_claimed(claims, runs[name]) for name, claims in draft.data["verification"].items()
    }
    record = {**draft.data, "verified": True, "verification": recordings}
    row = verified(record, verifier)
    # A false table row also makes the record `inconsistent` with the real stdout. Report it only once.
    refuted = {finding.stage for finding in row.findings if finding.code is Code.OBSERVATION}
    kept = (item for item in row.findings if item.code is not Code.INCONSISTENT or item.stage not in refuted)
    return Attestation.of(replace(row, findings=tuple(kept)), record)


def read_page(path: str) -> Draft:
    """Raises `RefusedError` for text that is no case page."""
    page = _PageText(path, read_text(path))
    end = page.require(_CASE_DIGEST, "its `Case digest` line; it may be cut off")
    counts = page.require(_COUNTS, "its number of checks per implementation", range(end))
    top = page.require(_BREADCRUMB, "a line such as `FA-1 / Category / Open access`", reversed(range(counts)))
    body = page.require("(?i)root cause", "its ROOT CAUSE", range(counts, end))
    spans = dict(_stage_spans(page, body, end))
    last = max(span.stop for span in spans.values())
    recorded = page.find(_RECORDED, range(last, end))
    prose = _prose(page, range(body, spans["broken"].start)) | _prose(page, range(last, recorded or end))

    record_id, category, access = page.groups(_BREADCRUMB, top)
    title, _, abstract = page.text(range(top + 1, counts)).partition("\n")
    variant, checks = page.groups(_COUNTS, counts)
    failure, _, failed_approach = prose.pop("failure", "").partition(_UNSUCCESSFUL)
    withheld = prose.pop("withheld", "").partition("\n")[0]
    stages = {name: _read_stage(page, span) for name, span in spans.items()}
    data = {
        "id": record_id,
        "title": title,
        "abstract": abstract.replace("Verified by execution", "").strip(),
        "category": category.strip(),
        "variant": variant and int(variant),
        "checks": int(checks),
        **prose,
        "failure": "" if failure.strip() == prose.get("root_cause") else failure.strip(),
        "failed_approach": failed_approach.strip(),
        "member_only": withheld and {"stages": ["fixed"], "note": withheld},
        "provenance": _provenance(record_id, access, page.groups(_RECORDED, recorded) if recorded else ()),
        "implementations": {name: stage.implementation for name, stage in stages.items()},
        "verification": {name: stage.claims for name, stage in stages.items()},
        "sha256": page.groups(_CASE_DIGEST, end)[0],
    }
    places = {"": path, "/checks": page.place(counts)}
    for name, stage in stages.items():
        places[pointer("implementations", name)] = places[pointer("verification", name)] = page.place(
            spans[name].start
        )
        for index, line in enumerate(stage.rows):
            places[pointer("verification", name, "observations", index)] = page.place(line)
    return Draft({key: value for key, value in data.items() if value not in ("", None)}, places, [path])


def could_be_imported(record: Mapping[str, Any]) -> bool:
    """Whether a record says that it was made from a page, and has no field that a page lacks."""
    match record:
        case {"provenance": {"note": str(note)} as provenance} if note.startswith(_IMPORTED):
            return record.keys() <= _FIELDS and provenance.keys() <= _OF_PROVENANCE
    return False


def _as_claimed(claims: Mapping[str, Any], run: Execution) -> dict[str, Any]:
    """A page's claims, with what a page cannot show: the output, and the white space in labels."""
    result = find_result(text_of(run.stdout))
    rows = list(claims["observations"])
    for index, (row, seen) in enumerate(zip(rows, result.observations() if result else (), strict=False)):
        if isinstance(seen.check, str) and seen.check.split() == row["check"].split():
            rows[index] = row | {"check": seen.check}
    return {**claims, "observations": rows, **printed_by(run)}


class _PageText:
    """A page's `lines`, counted from 0. In `plain`, each run of white space has become one space."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self.lines = re.split(r"\r\n|\r|\n", text)
        self.plain = [" ".join(line.split()) for line in self.lines]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, pattern: str, among: Iterable[int]) -> int | None:
        matches = re.compile(pattern).fullmatch
        return next(
            (n for n in among if len(self.plain[n]) < _LONGEST_LANDMARK and matches(self.plain[n])), None
        )

    def require(self, pattern: str, what: str, among: Iterable[int] | None = None) -> int:
        line = self.find(pattern, range(len(self)) if among is None else among)
        if line is None:
            is_markup = any(line.lower().startswith(("<!doctype", "<html")) for line in self.plain[:20])
            cause = "it is HTML; save the page as text, or copy it" if is_markup else f"it lacks {what}"
            raise RefusedError(f"{self._path} is not the text of a case page: {cause}")
        return line

    def groups(self, pattern: str, line: int) -> tuple[str, ...]:
        match = re.fullmatch(pattern, self.plain[line])
        return match.groups("") if match else ()

    def text(self, lines: range) -> str:
        return "\n".join(self.lines[line].strip() for line in lines).strip()

    def place(self, line: int) -> str:
        return f"{self._path}:{line + 1}"


@dataclass(frozen=True, slots=True)
class _PageStage:
    implementation: dict[str, str]
    claims: dict[str, Any]
    rows: list[int]


def _read_stage(page: _PageText, span: range) -> _PageStage:
    exit_line = page.require(_EXIT, f"the exit status under line {span.start + 1}", span)
    table = page.require(_TABLE_HEAD, f"the table of checks above line {span.stop}", reversed(span))
    (digest,) = page.groups(_STAGE_END, span[-1])
    rows = [line for line in range(table + 1, span[-1]) if page.plain[line]]
    observations = [_observation(page, line) for line in rows]
    claims = {
        "exit_code": int(page.groups(_EXIT, exit_line)[0]),
        "passed": bool(observations) and all(item["passed"] for item in observations),
        "observations": observations,
    }
    source = _source("\n".join(page.lines[exit_line + 1 : table]), digest)
    return _PageStage({"source": source, "sha256": digest}, claims, rows)


def _source(shown: str, digest: str) -> str:
    """The script as it was before the page showed it: the reading that matches the digest, if any does.

    A page drops the final line feed, and a browser may copy spaces as no-break spaces.
    """
    lines = shown.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()] or [0]
    source = "\n".join(lines[filled[0] : filled[-1] + 1]) + "\n"
    candidates = (source, source.replace("\xa0", " "))
    return next((text for text in candidates if sha256_of(text.encode()) == digest.lower()), source)


def _observation(page: _PageText, line: int) -> dict[str, Any]:
    row = page.lines[line].rstrip()  # a label may be empty
    cells = [
        cell.strip() for cell in (row.rsplit("\t", 3) if "\t" in row else _BETWEEN_QUOTED_CELLS.split(row))
    ]
    if len(cells) != 4 or cells[3] not in ("Passed", "Failed"):
        raise RefusedError(
            f"{page.place(line)}: expected a label, two values, and Passed or Failed, between tabs"
        )
    actual, expected = (_value(cell.strip("`"), page.place(line)) for cell in cells[1:3])
    return {"check": cells[0], "actual": actual, "expected": expected, "passed": cells[3] == "Passed"}


class _Floats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("nan", "inf") else node


def _value(cell: str, place: str) -> Any:
    """Parse a cell's Python literal into the value that the script's `json.dumps` would have recorded."""
    allow_long_integers()
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(_Floats().visit(ast.parse(cell, mode="eval")))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise RefusedError(f"{place}: {cell[:60]!r} is no Python literal of a JSON value") from None


def _stage_spans(page: _PageText, start: int, end: int) -> Iterator[tuple[str, range]]:
    for number, name in enumerate(KNOWN_STAGES, 1):
        heading = f"{number} / .+"
        if name == "fixed" and page.find(_STAGE_END, range(start, end)) is None:
            return
        first = page.require(heading, f"the heading of stage {number}", range(start, end))
        if exit_line := page.find(_EXIT, range(first, end)):  # prose before it may look like a heading
            first = page.find(heading, range(exit_line, first, -1)) or first
        start = page.require(_STAGE_END, f"the SHA-256 of stage {number}", range(first, end)) + 1
        yield name, range(first, start)


def _prose(page: _PageText, lines: range) -> dict[str, str]:
    headings = [line for line in lines if page.plain[line].lower() in _SECTIONS]
    return {
        _SECTIONS[page.plain[heading].lower()]: page.text(range(heading + 1, following))
        for heading, following in pairwise([*headings, lines.stop])
    }


def _provenance(record_id: str, access: str, recorded: tuple[str, ...]) -> dict[str, Any]:
    return {
        **({"created_by": "Failure Map"} if record_id.startswith("FA-") else {}),
        "split": "-".join(access.lower().split()),
        **dict(zip(("python", "generated_at"), recorded, strict=False)),
        "note": (
            f"{_IMPORTED}, which is marked '{access}' and states no licence. "
            "The page shows no stdout or stderr, so those are from a run at import."
        ),
    }
