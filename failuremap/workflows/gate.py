"""Judging what has changed since a merge base."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.git.objects import Objects
from failuremap.corpus.git.repository import Repository
from failuremap.corpus.git.snapshots import File, committed_files, working_files
from failuremap.corpus.loader import validated
from failuremap.corpus.locator import located
from failuremap.corpus.parsing import Document, likely_id, parse
from failuremap.model.errors import InputError
from failuremap.model.finding import Code, Finding
from failuremap.model.record import Record, Rejected
from failuremap.model.report import CaseDigest, Row, Status
from failuremap.rules.revision import as_the_gate_judges, resealing
from failuremap.workflows.comparison import Entry, compare, identified, reread
from failuremap.workflows.verify import Verifier

if TYPE_CHECKING:
    from failuremap.workflows.auditing.auditor import Auditor


class Gate:
    """Making one compares the working tree with the merge base of `base` and HEAD. `rows` judges."""

    def __init__(self, base: str, paths: Sequence[str], report: str | None = None) -> None:
        if STDIN in paths:
            raise InputError("the gate reads files in a repository, not standard input")
        repository = Repository.holding(paths)
        self._base = base
        self.merge_base, tip = repository.merge_base_and_tip(base)
        with closing(Objects(repository)) as objects:
            before = committed_files(objects, self.merge_base, paths)
            now = working_files(repository, paths, report)
            _refuse_mistyped(paths, [*before, *now])
            comparison = compare(before, now)
            self.changed, self._unchanged = comparison.only_now, comparison.unchanged
            self._earlier: dict[str, list[Entry]] = defaultdict(list)
            for entry in comparison.only_before:
                if entry.id is not None:
                    self._earlier[entry.id].append(entry)
            self.gone = self._gone()
            self._taken_since: dict[str, str] = {}
            if tip != self.merge_base:
                known = {file.oid for file in before}
                at_tip = committed_files(objects, tip, paths)
                self._find_rivals(file for file in at_tip if file.oid not in known)

    def rows(
        self, verifier: Verifier, auditor: Auditor | None, *, allow_removals: bool
    ) -> Generator[Row, None, None]:
        further: deque[tuple[Finding, ...]] = deque()
        to_audit: deque[Record | Rejected] = deque()

        def entries() -> Iterator[Record | Rejected]:
            for entry, piece in reread(self.changed):
                document = parse(piece)
                text = document.text if isinstance(document, Document) else ""
                further.append(located(list(self._findings(entry)), text, piece.origin.line))
                to_audit.append(validated(document))
                yield to_audit[-1]

        with closing(verifier.rows(entries())) as rows:
            judged = ((to_audit.popleft(), row) for row in rows)
            for row in auditor.with_warnings(judged) if auditor else (row for _, row in judged):
                yield as_the_gate_judges(row, further.popleft(), strict=verifier.strict)
        for entry in [] if allow_removals else self.gone:
            message = "this record is gone; if that is meant, pass --allow-removals"
            finding = Finding(Code.REMOVED, message, line=entry.origin.line)
            yield Row(entry.id, entry.origin, Status.FAILED, CaseDigest.UNCHECKED, (finding,))

    def _findings(self, entry: Entry) -> Iterator[Finding]:
        if entry.id is None or entry.fingerprint is None:
            return
        if user := self._unchanged.get(entry.id) or self._taken_since.get(entry.id):
            yield Finding(Code.DUPLICATE_ID, f"this id is already used by {user}", "/id")
        earlier = [old.fingerprint for old in self._earlier.get(entry.id, []) if old.fingerprint]
        yield from resealing(entry.fingerprint, earlier)

    def _gone(self) -> list[Entry]:
        """A record whose file has been damaged may still be in it, and the damage fails the gate."""
        present = self._unchanged.keys() | {entry.id for entry in self.changed}
        damaged = {entry.origin.file for entry in self.changed if entry.id is None}
        firsts = (versions[0] for name, versions in self._earlier.items() if name not in present)
        return [entry for entry in firsts if entry.origin.file not in damaged and entry.path not in damaged]

    def _find_rivals(self, added_to_the_base: Iterable[File]) -> None:
        """Two branches may each give one new id to a record of their own."""
        new = {
            entry.id: entry.fingerprint.content
            for entry in self.changed
            if entry.fingerprint and entry.id and entry.id not in self._earlier
        }
        for file in added_to_the_base if new else []:
            for piece in file.pieces():
                name, fingerprint = identified(piece) if likely_id(piece) in new else (None, None)
                if name and fingerprint and fingerprint.content != new[name]:
                    self._taken_since[name] = f"another record in {self._base}, {piece.origin}"


def _refuse_mistyped(paths: Sequence[str], files: Sequence[File]) -> None:
    """A gate on a path that never held a record would pass everything."""
    for path in paths:
        below = os.path.join(path, "")
        if not os.path.lexists(path) and not any(f"{file.path}/".startswith(below) for file in files):
            raise InputError(f"{path}: no such file or folder, here or in the merge base")
    if not files:
        raise InputError(f"no records in {', '.join(paths)}, here or in the merge base")
