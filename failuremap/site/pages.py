"""Rendering a case's page and the index, with the assets and downloads that they link to."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from failuremap.auditing.audits import Audit, AuditStatus
from failuremap.reading.case import CHANGE_STYLES, DIGEST_NOTES, STAGE_PROSE, STAGE_TITLES, Case
from failuremap.record.record import ORACLE_FIELD, Record, as_oracle
from failuremap.site.browser.browser_offer import BrowserOffer
from failuremap.site.browser.exercises import Exercise
from failuremap.site.catalogue import Catalogue, Listing
from failuremap.site.check_table import check_rows
from failuremap.site.closing_steps import closing_steps
from failuremap.site.marked_differences import drawings, hunks, marked
from failuremap.site.shown_commands import Build, Commands
from failuremap.site.stage_sections import Doubts, anchors_of_findings, numbered, shown_stages
from failuremap.verifying.rows import Row, Status, Summary
from failuremap.writing.escaping import inert, inert_lines

# Relatives are known only once the whole corpus is read. Escaping keeps a record from writing this mark.
RELATIVES_MARK = "<!--relatives-->"
_STAMP_MARK = "<!--stamp-->"
_SPOILERS = "Spoiler: these files give a repair away. Try it yourself first, from broken.py.\n\n"
_LISTED_AT_ONCE = 500
_INDENTED = re.compile(r"^( {4,}+\S.*(?:\n{1,3} {4}.*)*)", re.MULTILINE)
_IN_BACKTICKS = re.compile(r"(?<!`)(``?)(?!`)(.+?)(?<!`)\1(?!`)")


@dataclass(frozen=True, slots=True)
class Judged:
    """What a page is made from. Input that is no well-formed record has only its `row`.

    The `exercise` is what a reader edits to try a repair. Unless the record `is_offered`, the site
    holds neither its file nor its oracle.
    """

    row: Row
    case: Case | None = None
    audit: Audit | None = None
    exercise: Exercise | None = None
    is_offered: bool = False
    has_private_oracle: bool = False


class Pages:
    def __init__(
        self,
        title: str,
        build: Build,
        assets: Mapping[str, Asset],
        browser: BrowserOffer,
    ) -> None:
        self._browser, self._build = browser, build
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
            paragraphs=_paragraphs,
            with_code=_with_code,
            numbered=numbered,
            thousands="{:,}".format,
            embedded=embedded,
            as_address=as_address,
        )
        self._templates.tests.update(
            reads_n=re.compile(r"\bN\b").search, names_the_record=re.compile("RECORD").search
        )
        self._templates.globals.update(
            site_title=title,
            environment=build.environment,
            audit_seed=build.audit_seed,
            stamp_mark=Markup(_STAMP_MARK),
            assets=assets,
            browser=browser,
            statuses=list(Status),
            audit_statuses=list(AuditStatus),
            told_changes=list(CHANGE_STYLES),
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

    def case(self, listing: Listing, judged: Judged, twin: str | None) -> str:
        """`twin` names the files of an earlier record with the same id."""
        doubts = Doubts(judged.row.findings)
        commands = Commands(self._build, judged.row, listing.stem, twin, must_withhold=not judged.is_offered)
        facts = {"listing": listing, "row": judged.row, "doubts": doubts, "commands": commands, "root": "../"}
        if judged.case is None:
            return self._templates.get_template("rejected.html").render(facts, anchors={})
        stages, record, closing = shown_stages(judged.case, doubts), judged.case.record, None
        can_be_closed = judged.is_offered and not (judged.has_private_oracle or record.holds_a_project)
        if can_be_closed and judged.audit and judged.audit.survivors and judged.exercise:
            closing = closing_steps(record, judged.audit, judged.exercise, commands)
        return self._templates.get_template("case.html").render(
            facts,
            record=record,
            calls=judged.case.calls,
            closing=closing,
            is_offered=judged.is_offered,
            oracle=judged.is_offered and as_oracle(record.get(ORACLE_FIELD)),
            audit=judged.audit,
            exercise=judged.exercise,
            starting_code=judged.exercise and judged.exercise.starting_file,
            also_allowed=self._browser.allowed,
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


def stamped(page: str) -> bytes:
    """The page with a digest of itself, by which its script tells that the host has a newer one."""
    return page.replace(_STAMP_MARK, hashlib.sha256(page.encode()).hexdigest()[:32], 1).encode()


def _paragraphs(text: str) -> Iterator[tuple[bool, list[str]]]:
    """The lines of prose in runs, each with whether it is indented, and so is code."""
    for place, part in enumerate(_INDENTED.split("\n".join(inert_lines(text)))):
        lines = part.split("\n")
        yield (True, [line[4:] for line in lines]) if place % 2 else (False, list(filter(str.strip, lines)))


def _with_code(text: str) -> Markup:
    """One line of prose, with what stands in backticks as code."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\2</code>", str(escape(inert(text)))))


class Asset(NamedTuple):
    address: str
    content: bytes


def address_of(name: str, content: Iterable[bytes]) -> str:
    """Where `site.css` goes in the site, such as `assets/site.0123456789abcdef.css`."""
    digest = hashlib.sha256()
    for part in content:
        digest.update(part)
    stem, _, ending = name.partition(".")
    return f"assets/{stem}.{digest.hexdigest()[:16]}.{ending}"


def fixed_assets() -> dict[str, Asset]:
    """The assets that are the same in every site, by their names without a digest."""
    folder = Path(__file__).with_name("static")
    contents = {name: (folder / name).read_bytes() for name in ("site.css", "site.js", "index.js")}
    return {name: Asset(address_of(name, [content]), content) for name, content in contents.items()}


def record_bytes(record: Record) -> bytes:
    return record.text.encode("utf-8", "surrogatepass")


def embedded(record: Record) -> str:
    """The record's file, gzipped and in base64, to embed in its page.

    On a site opened from disk, a plain link would show the file instead of saving it.
    """
    return base64.b64encode(gzip.compress(record_bytes(record), 6, mtime=0)).decode()


def as_address(source: str) -> str:
    """A script as a `data:` URL. If it were a `.py` file, the host that serves the site might run it."""
    return f"data:text/x-python;base64,{base64.b64encode(source.encode('utf-8', 'surrogatepass')).decode()}"


def bundle(stem: str, record: Record) -> bytes:
    """A zip of the record and its scripts. Its dates are fixed, so the same record gives the same bytes."""
    members = {f"{stem}.json": record.text}
    spoilers = []
    for number, stage in enumerate(record.stages, 1):
        is_safe = re.fullmatch(r"[a-z_]{1,40}", stage.name)
        members[name := f"{stage.name if is_safe else f'stage-{number}'}.py"] = stage.source
        spoilers += [name] * stage.is_a_repair
    if spoilers or as_oracle(record.get(ORACLE_FIELD)):
        members = {
            "SPOILERS.txt": _SPOILERS + "".join(f"{name}\n" for name in (*spoilers, f"{stem}.json"))
        } | members
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            member = zipfile.ZipInfo(f"{stem}/{name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text.encode("utf-8", "surrogatepass"), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
