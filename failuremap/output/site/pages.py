"""Rendering a case's page and the index."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from failuremap.model.audit import Audit, AuditStatus
from failuremap.model.case import Case
from failuremap.model.finding import MEANINGS
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.report import Environment, Row, Status, Summary
from failuremap.output.case_words import CHANGE_STYLES, DIGEST_NOTES, STAGE_PROSE, STAGE_TITLES
from failuremap.output.ci.remedies import REMEDIES
from failuremap.output.escaping import inert, inert_lines
from failuremap.output.site.assets import Asset
from failuremap.output.site.catalogue import Catalogue, Listing
from failuremap.output.site.checks import check_rows
from failuremap.output.site.differences import hunks, marked
from failuremap.output.site.doubts import Doubts
from failuremap.output.site.downloads import as_address, embedded
from failuremap.output.site.grids import drawings
from failuremap.output.site.source import numbered
from failuremap.output.site.stages import anchors_of_findings, shown_stages

# Relatives are known only once the whole corpus is read. Escaping keeps a record from writing this mark.
RELATIVES_MARK = "<!--relatives-->"
_LISTED_AT_ONCE = 500
_IN_BACKTICKS = re.compile(r"(?<!`)(``?)(?!`)(.+?)(?<!`)\1(?!`)")


@dataclass(frozen=True, slots=True)
class Judged:
    """What a page is made from. Input that is no well-formed record has only its `row`.

    `starting_code` is what a reader edits to try a repair. Unless the record `is_offered`, the site
    holds neither its file nor its oracle.
    """

    row: Row
    case: Case | None = None
    audit: Audit | None = None
    starting_code: str | None = None
    is_offered: bool = False


class Pages:
    def __init__(
        self, title: str, environment: Environment, audit_seed: int | None, assets: Mapping[str, Asset]
    ) -> None:
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: value if isinstance(value, Markup) else inert(value),
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(
            lines=inert_lines,
            with_code=_with_code,
            numbered=numbered,
            thousands="{:,}".format,
            embedded=embedded,
            as_address=as_address,
        )
        self._templates.globals.update(
            site_title=title,
            environment=environment,
            audit_seed=audit_seed,
            assets=assets,
            statuses=list(Status),
            audit_statuses=list(AuditStatus),
            told_changes=list(CHANGE_STYLES),
            meanings=MEANINGS,
            remedies=REMEDIES,
            digest_notes=DIGEST_NOTES,
            stage_titles=STAGE_TITLES,
            stage_prose=STAGE_PROSE,
            check_rows=check_rows,
            drawings=drawings,
            hunks=hunks,
            marked=marked,
        )
        # The same few relatives stand on every page of a family, so each is rendered once.
        item = vars(self._templates.get_template("parts.html").module)["item"]
        self._templates.globals["relative"] = lru_cache(maxsize=1024)(partial(item, folder=""))

    def case(self, listing: Listing, judged: Judged) -> str:
        doubts = Doubts(judged.row.findings)
        facts = {"listing": listing, "row": judged.row, "doubts": doubts, "root": "../"}
        if judged.case is None:
            return self._templates.get_template("rejected.html").render(facts, anchors={})
        stages = shown_stages(judged.case, doubts)
        return self._templates.get_template("case.html").render(
            facts,
            record=judged.case.record,
            is_offered=judged.is_offered,
            oracle=judged.is_offered and as_oracle(judged.case.record.get(ORACLE_FIELD)),
            audit=judged.audit,
            starting_code=judged.starting_code,
            stages=stages,
            anchors=anchors_of_findings(stages, doubts),
            relatives_mark=Markup(RELATIVES_MARK),
        )

    def relatives(self, listing: Listing, catalogue: Catalogue) -> str:
        return self._templates.get_template("relatives.html").render(
            listing=listing, family=catalogue.family_of(listing), group=catalogue.group_of(listing)
        )

    def index(self, catalogue: Catalogue, summary: Summary, data_address: str) -> str:
        bars = catalogue.bars()
        return self._templates.get_template("index.html").render(
            root="",
            catalogue=catalogue,
            bars=bars,
            longest=max((bar.counts.total() for bar in bars), default=1),
            summary=summary,
            at_once=_LISTED_AT_ONCE,
            data_address=data_address,
        )


def _with_code(text: str) -> Markup:
    """One line of prose, with what stands in backticks as code."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\2</code>", str(escape(inert(text)))))
