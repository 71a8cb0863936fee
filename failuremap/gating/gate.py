"""Judging what has changed since a merge base."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING

from failuremap.auditing.withheld_code import as_logged
from failuremap.corpus.json_parsing import Document, likely_id, parse
from failuremap.corpus.loader import readable, validated
from failuremap.corpus.pointer_lines import located
from failuremap.gating.changes import Base, Changes, Entry, identified, reread
from failuremap.gating.lookalikes import near_duplicates
from failuremap.gating.lost_variants import variant_losses
from failuremap.gating.record_difference import Section, difference, lines_of, outline
from failuremap.gating.revision_rules import as_the_gate_judges, losses, resealing
from failuremap.gating.settings_change import SettingsChange
from failuremap.gating.snapshots import File
from failuremap.grading.oracles import private_oracle
from failuremap.pools import steps
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Code, Finding
from failuremap.record.record import Record, Rejected
from failuremap.verifying.rows import Revision, Row, Status
from failuremap.verifying.verifier import Verifier

if TYPE_CHECKING:
    from failuremap.auditing.auditor import Auditor
    from failuremap.grading.oracles import Oracles
    from failuremap.pools.pool import Pool


class Gate:
    """The gate for one change. Creating it compares the working tree with the merge base of `base` and HEAD.

    `rows` then judges what differs, and can be called only once.
    """

    def __init__(
        self,
        base: str,
        settings: SettingsChange,
        report: str | None = None,
        *,
        retired: Mapping[str, str],
        allow_removals: bool,
        usual_repeat: int,
    ) -> None:
        self._base, self._retired = base, retired
        self._settings, self._usual_repeat = settings, usual_repeat
        self._taken_since: dict[str, str] = {}
        with closing(Base(base, settings.scope)) as revision:
            self.merge_base = revision.merge_base
            before, now = revision.both_sides(report)
            self._files = now
            self._changes = changes = Changes(before, now, sketched=True)
            self.changed, self.gone = changes.changed, changes.gone
            if revision.tip != self.merge_base:
                known = {file.oid for file in before}
                self._find_rivals(file for file in revision.files_in(revision.tip) if file.oid not in known)
            theirs = revision.removed_by_the_other_side() if self.gone else set()
        self.allowed: list[str] = []
        self._refused: list[Entry] = []
        for entry in self.gone:
            if entry.id and entry.id in retired:
                reason = f"retired: {retired[entry.id]}"
            elif entry.id in theirs:
                reason = "deleted by the other side of the merge"
            elif allow_removals:
                reason = "allowed by --allow-removals"
            else:
                self._refused.append(entry)
                continue
            self.allowed.append(f"{entry.id or ''}  {entry.origin}  {reason}")

    def __str__(self) -> str:
        counts = f"{len(self.changed):,} new or changed, {len(self.gone):,} gone"
        return f"since the merge base {self.merge_base[:12]}: {counts}"

    def count_rows(self) -> int:
        return len(self.changed) + len(self._refused)

    def ids(self) -> Iterator[str | None]:
        """The ids in the whole corpus, changed or not. Each file is read again."""
        return (likely_id(piece) for file in self._files for piece in file.pieces())

    def rows(
        self, verifier: Verifier, auditor: Auditor | None, oracles: Oracles
    ) -> Generator[Row, None, None]:
        further: deque[tuple[str | None, Revision, tuple[Section, ...], tuple[Finding, ...]]] = deque()
        to_audit: deque[Record | Rejected] = deque()

        def entries() -> Iterator[Record | Rejected]:
            for entry, piece in reread(self.changed):
                document = parse(piece)
                diff, findings = self._review(entry, document)
                findings += [*weakened.get(entry, ()), *filter(None, [copies.get(entry)])]
                text = document.text if isinstance(document, Document) else ""
                to_audit.append(validated(document))
                placed = located(findings, text, piece.origin.line, piece.origin.column)
                further.append(
                    (private_oracle(to_audit[-1], oracles), self._changes.kind(entry), diff, placed)
                )
                yield to_audit[-1]

        with closing(self._changes), closing(verifier.rows(entries())) as rows:
            # First, so that no report's limit on findings leaves it out.
            gone = {entry.id for entry in self.gone}
            if loosened := self._settings.row(gone, usual_repeat=self._usual_repeat, strict=verifier.strict):
                yield loosened
            copies, weakened = near_duplicates(self._changes.comparison), self._variant_losses(verifier)
            judged = ((to_audit.popleft(), row) for row in rows)
            for row in auditor.with_warnings(judged) if auditor else (row for _, row in judged):
                oracle, change, diff, findings = further.popleft()
                shown = as_logged(row, oracle) if oracle else row
                yield replace(
                    as_the_gate_judges(shown, findings, strict=verifier.strict),
                    change=change,
                    diff=lines_of(diff),
                )
            yield from map(self._removed, self._refused)

    def _removed(self, entry: Entry) -> Row:
        message = (
            "this record is gone; if that is meant, retire its id in the settings, or pass --allow-removals"
        )
        finding = Finding(Code.REMOVED, message, line=entry.origin.line)
        row = Row(entry.id, entry.origin, Status.FAILED, CaseDigest.UNCHECKED, (finding,))
        old = self._changes.as_it_was(entry.id)
        return replace(row, change=Revision.REMOVED, diff=lines_of(outline(old, "-")) if old else ())

    def _review(
        self, entry: Entry, document: Document | Rejected
    ) -> tuple[tuple[Section, ...], list[Finding]]:
        if not isinstance(document, Document):
            return (), []
        old, new, findings = (
            self._changes.as_it_was(entry.id),
            readable(document),
            list(self._findings(entry)),
        )
        if old is None:
            return outline(new, "+"), findings
        return difference(old, new), [*findings, *(losses(old, new) if new.stages else ())]

    def _findings(self, entry: Entry) -> Iterator[Finding]:
        if entry.id is None or entry.fingerprint is None:
            return
        earlier = [old.fingerprint for old in self._changes.earlier.get(entry.id, []) if old.fingerprint]
        if user := self._changes.comparison.unchanged.get(entry.id) or self._taken_since.get(entry.id):
            yield Finding(Code.DUPLICATE_ID, f"this id is already used by {user}", "/id")
        elif entry.id in self._retired and not earlier:
            message = f"this id is retired, and cannot be used again: {self._retired[entry.id]}"
            yield Finding(Code.DUPLICATE_ID, message, "/id")
        yield from resealing(entry.fingerprint, earlier)

    def _variant_losses(self, verifier: Verifier) -> dict[Entry, list[Finding]]:
        """Findings for the changed records that have lost a variant.

        Their runs end before verifying starts, so that no more than `--jobs` scripts run at once.
        """
        found: dict[Entry, list[Finding]] = {}
        pools: dict[Verifier, Pool] = {}
        with ExitStack() as stack:
            for entry, piece in reread(entry for entry in self.changed if entry.id in self._changes.earlier):
                old, new = self._changes.as_it_was(entry.id), validated(parse(piece))
                if old and old.stages and isinstance(new, Record):
                    if (own := verifier.for_record(new)) not in pools:
                        pools[own] = stack.enter_context(closing(own.new_pool()))
                    found[entry] = steps.run(pools[own], variant_losses(old, new, own.procedure.runner))
        return found

    def _find_rivals(self, added_to_the_base: Iterable[File]) -> None:
        """Note each new id that the base has given to a different record since the merge base."""
        new = {
            entry.id: entry.fingerprint.content
            for entry in self.changed
            if entry.fingerprint and entry.id and entry.id not in self._changes.earlier
        }
        for file in added_to_the_base if new else []:
            for piece in file.pieces():
                name, fingerprint = identified(piece) if likely_id(piece) in new else (None, None)
                if name and fingerprint and fingerprint.content != new[name]:
                    self._taken_since[name] = f"another record in {self._base}, {piece.origin}"
