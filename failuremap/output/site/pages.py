"""Rendering a case's page, its downloads, and the index."""

from __future__ import annotations

import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from failuremap.model.case import Case
from failuremap.model.record import Record
from failuremap.model.report import Environment, Row, Status, Summary
from failuremap.output.case_words import DIGEST_NOTES, STAGE_PROSE, STAGE_TITLES, diff_lines
from failuremap.output.escaping import inert, inert_lines
from failuremap.output.site.checks import check_rows
from failuremap.output.site.grids import drawings
from failuremap.output.site.source import highlighted

ASSETS = Path(__file__).with_name("assets")
# A family is known only once the whole corpus is read. Escaping keeps a record from writing this mark.
FAMILY_MARK = "<!--family-->"
LISTED_AT_ONCE = 500
_MOST_RELATIVES = 24
_MOST_BARS = 24
_NO_CATEGORY = "Not a well-formed record"


class Listing(NamedTuple):
    """A case in the index. `stem` names its files, and `words` is further text to search."""

    stem: str
    id: str
    title: str
    category: str
    family: str
    status: Status
    words: str

    @classmethod
    def of(cls, stem: str, row: Row, record: Record | None) -> Listing:
        def field(name: str, most: int = 200) -> str:
            return inert(((record and record.get(name)) or "")[:most])

        name = inert(row.id[:100]) if row.id else stem
        if record is None:
            return cls(stem, name, inert(os.path.basename(row.origin.file)), _NO_CATEGORY, "", row.status, "")
        words = f"{field('abstract', 300)} {field('root_cause', 300)}"
        return cls(
            stem,
            name,
            field("title") or name,
            field("category") or "No category",
            field("family"),
            row.status,
            words,
        )


@dataclass(frozen=True, slots=True)
class _Bar:
    category: str | None  # None for all the smaller ones together
    counts: Counter[Status]


class Pages:
    def __init__(self, title: str, environment: Environment) -> None:
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: value if isinstance(value, Markup) else inert(value),
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(lines=inert_lines, highlighted=highlighted, thousands="{:,}".format)
        self._templates.globals.update(site_title=title, environment=environment, statuses=list(Status))

    def case(self, listing: Listing, row: Row, case: Case | None) -> str:
        facts = {"listing": listing, "row": row, "drawings": drawings, "root": "../"}
        if case is None:
            return self._templates.get_template("rejected.html").render(facts)
        broken, *later = case.record.stages
        checks, checks_left_out = check_rows(case)
        return self._templates.get_template("case.html").render(
            facts,
            record=case.record,
            checks=checks,
            checks_left_out=checks_left_out,
            diffs={stage.name: diff_lines(broken.source, stage.source) for stage in later},
            stage_titles=STAGE_TITLES,
            stage_prose=STAGE_PROSE,
            digest_note=DIGEST_NOTES[row.case_digest],
            family_mark=Markup(FAMILY_MARK),
        )

    def relatives(self, stem: str, family: Sequence[str]) -> str:
        others = [other for other in family[: _MOST_RELATIVES + 1] if other != stem][:_MOST_RELATIVES]
        return self._templates.get_template("relatives.html").render(
            others=others, more=len(family) - 1 - len(others)
        )

    def index(
        self, first: Sequence[Listing], by_category: Mapping[str, Counter[Status]], summary: Summary
    ) -> str:
        ranked = sorted(by_category.items(), key=lambda item: (-item[1].total(), item[0]))
        bars = [_Bar(*item) for item in ranked[:_MOST_BARS]]
        if rest := ranked[_MOST_BARS:]:
            bars.append(_Bar(None, sum((counts for _, counts in rest), Counter())))
        return self._templates.get_template("index.html").render(
            root="",
            listings=first,
            bars=bars,
            longest=max((bar.counts.total() for bar in bars), default=1),
            categories=len(by_category),
            summary=summary,
            at_once=LISTED_AT_ONCE,
        )


def bundle(stem: str, record: Record) -> bytes:
    """The same record gives the same bytes: a member's date is zip's earliest."""
    members = {f"{stem}.json": record.text}
    for number, stage in enumerate(record.stages, 1):
        is_safe = re.fullmatch(r"[a-z_]{1,40}", stage.name)
        members[f"{stage.name if is_safe else f'stage-{number}'}.py"] = stage.source
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            member = zipfile.ZipInfo(f"{stem}/{name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text.encode("utf-8", "surrogatepass"), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
