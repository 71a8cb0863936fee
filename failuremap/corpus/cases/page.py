"""The text of one of Failure Map's case pages, as a draft that holds the page's claims."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from failuremap.corpus.cases.page_stage import EXIT, STAGE_END, read_stage
from failuremap.corpus.cases.page_text import PageText
from failuremap.corpus.cases.text import read_text
from failuremap.model.draft import Draft
from failuremap.model.record import KNOWN_STAGES
from failuremap.model.values import pointer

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


def read_page(path: str) -> Draft:
    """Raises `RefusedError` for text that is no case page."""
    page = PageText(path, read_text(path))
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
    stages = {name: read_stage(page, span) for name, span in spans.items()}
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


def _stage_spans(page: PageText, start: int, end: int) -> Iterator[tuple[str, range]]:
    for number, name in enumerate(KNOWN_STAGES, 1):
        heading = f"{number} / .+"
        if name == "fixed" and page.find(STAGE_END, range(start, end)) is None:
            return
        first = page.require(heading, f"the heading of stage {number}", range(start, end))
        if exit_line := page.find(EXIT, range(first, end)):  # prose before it may look like a heading
            first = page.find(heading, range(exit_line, first, -1)) or first
        start = page.require(STAGE_END, f"the SHA-256 of stage {number}", range(first, end)) + 1
        yield name, range(first, start)


def _prose(page: PageText, lines: range) -> dict[str, str]:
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
