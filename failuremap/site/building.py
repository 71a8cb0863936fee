"""`fmap site`: verifying and auditing a corpus, and handing each record to the site."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import tee
from pathlib import Path

from failuremap.auditing.auditor import Auditor
from failuremap.auditing.audits import Audit, AuditStatus
from failuremap.auditing.pasted_observe import calls_observe
from failuremap.auditing.withheld_code import as_published, gives_its_repair_away
from failuremap.corpus.json_parsing import parse
from failuremap.corpus.loader import count_records, validated
from failuremap.corpus.pieces import Piece
from failuremap.corpus.settings import KnownFailure
from failuremap.errors import CANNOT_JUDGE
from failuremap.grading.oracles import Oracles, private_oracle
from failuremap.reading.case import as_case
from failuremap.record.findings import Code
from failuremap.record.record import Record, Rejected
from failuremap.site.browser.exercises import exercise_of
from failuremap.site.pages import Judged
from failuremap.site.site_writer import SiteWriter
from failuremap.site.withheld_stages import withheld_stages, without_stages
from failuremap.verifying.known_failures import with_known_failures
from failuremap.verifying.reports.formats import report
from failuremap.verifying.rows import Row, Status, Summary
from failuremap.verifying.verifier import Verifier
from failuremap.writing.notices import warn

_Verified = tuple[Row, Record | None]


def build_site(
    paths: Sequence[str],
    entries: Iterable[Record | Rejected],
    verifier: Verifier,
    auditor: Auditor | None,
    oracles: Oracles,
    site: SiteWriter,
    known_failures: Mapping[str, KnownFailure],
) -> int:
    """Write the site, print the report of verifying it, and return the exit status."""
    rows = _published_rows(paths, entries, verifier, auditor, oracles, site)
    summary = report(
        "site",
        with_known_failures(rows, known_failures, strict=verifier.strict),
        verifier.environment,
        count=lambda: count_records(paths, None),
    )
    oracles.warn_of_unmatched(site.ids())
    for name in site.kept_back:
        warn(
            f"{name} withholds its repair, but still holds it as a stage or as its oracle's solve(), so the "
            "site offers neither those nor the record's file; pack it again with --withhold-fixed"
        )
    if audits := site.audit_counts:
        warn("audited: " + ", ".join(f"{audits[status]:,} {status}" for status in AuditStatus))
    warn(f"wrote the site; open {site.index_path}")
    return CANNOT_JUDGE if audits[AuditStatus.ERROR] else summary.exit_code


def _published_rows(
    paths: Sequence[str],
    entries: Iterable[Record | Rejected],
    verifier: Verifier,
    auditor: Auditor | None,
    oracles: Oracles,
    site: SiteWriter,
) -> Generator[Row, None, None]:
    """Each row, once its page is made; the site is written after the last."""
    summary, names = Summary(), _public_names(paths)
    with (
        closing(site),
        closing(_verified(entries, verifier)) as verified,
        closing(_audited(verified, auditor)) as audited,
    ):
        for row, record, audit in audited:
            site.add(_judged(_with_public_names(row, names), record, audit, oracles), row.origin)
            summary = summary.including(row)
            yield row
        site.finish(summary)


def _judged(row: Row, record: Record | None, audit: Audit | None, oracles: Oracles) -> Judged:
    """What may be published of a record."""
    if record is None:
        return Judged(row)
    is_private = audit is not None and private_oracle(record, oracles) is not None
    audit = audit and as_published(audit, record, has_private_oracle=is_private)
    withheld = withheld_stages(record)
    is_offered = not (withheld or gives_its_repair_away(record))
    if withheld:
        row, record, audit = without_stages(withheld, row, record, audit)
    if audit and (is_private or not is_offered):
        audit = _without_the_oracles_checks(audit)
    exercise = exercise_of(record) if row.status is Status.VERIFIED else None
    return Judged(
        row, as_case(record, row.case_digest, row.findings), audit, exercise, is_offered, is_private
    )


def _without_the_oracles_checks(audit: Audit) -> Audit:
    """A check that calls `observe` works only with that function, which this site may not publish."""
    holes = (replace(hole, check=None) if calls_observe(hole.check) else hole for hole in audit.survivors)
    return replace(audit, survivors=tuple(holes))


def _verified(entries: Iterable[Record | Rejected], verifier: Verifier) -> Generator[_Verified, None, None]:
    # Thousands of records may wait behind a slow one, so they wait packed.
    waiting: deque[bytes | None] = deque()

    def noted() -> Iterator[Record | Rejected]:
        for entry in entries:
            waiting.append(
                zlib.compress(entry.text.encode("utf-8", "surrogatepass"), 1)
                if isinstance(entry, Record)
                else None
            )
            yield entry

    with closing(verifier.rows(noted())) as rows:
        for row in rows:
            packed = waiting.popleft()
            record = packed and validated(parse(Piece(row.origin, zlib.decompress(packed))))
            yield row, record if isinstance(record, Record) else None


def _audited(
    verified: Iterator[_Verified], auditor: Auditor | None
) -> Generator[tuple[Row, Record | None, Audit | None], None, None]:
    """Add each record's audit to its row.

    It is None unless there is an auditor and the record has verified.
    """
    if auditor is None:
        yield from ((row, record, None) for row, record in verified)
        return
    verified, ahead = tee(verified)
    records = (record for row, record in ahead if record and row.status is Status.VERIFIED)
    with closing(auditor.audits(records)) as audits:
        for row, record in verified:
            yield row, record, next(audits) if row.status is Status.VERIFIED else None


def _public_names(paths: Sequence[str]) -> dict[str, str]:
    """The name to publish for each path, so that a site does not tell where the corpus is kept.

    A path outside the current folder keeps only its last part.
    """
    names = {}
    for path in sorted((path.rstrip("/" + os.sep) for path in paths), key=len, reverse=True):
        if os.path.isabs(path) or os.pardir in Path(path).parts:
            full, here = Path(os.path.abspath(path)), Path.cwd()
            is_inside = here in full.parents and here != here.parent
            names[path] = str(full.relative_to(here)) if is_inside else full.name
    return names


def _with_public_names(row: Row, names: dict[str, str]) -> Row:
    def public(text: str) -> str:
        return next((text.replace(path, name, 1) for path, name in names.items() if path in text), text)

    findings = (
        replace(finding, message=public(finding.message)) if finding.code is Code.DUPLICATE_ID else finding
        for finding in row.findings
    )
    return replace(row, origin=replace(row.origin, path=public(row.origin.path)), findings=tuple(findings))
