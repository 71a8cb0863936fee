"""The records that are new, changed or gone: between any two sets of files, or since a base."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.git.objects import Objects
from failuremap.corpus.git.repository import Repository
from failuremap.corpus.git.snapshots import File, committed_files, working_files
from failuremap.corpus.loader import readable
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.piece import Piece
from failuremap.model.errors import InputError
from failuremap.model.options import MIB
from failuremap.model.record import Record
from failuremap.model.revision import Revision
from failuremap.workflows.comparison import Entry, compare, reread


class Changes:
    """The records that are `changed` (or new) and `gone` between two sets of files.

    Their earlier versions are kept in a temporary file, because they are needed in the order of the new ones.
    """

    def __init__(self, before: Sequence[File], now: Sequence[File], *, sketched: bool = False) -> None:
        self.comparison = comparison = compare(before, now, sketched=sketched)
        self.changed = comparison.only_now
        self.earlier: dict[str, list[Entry]] = defaultdict(list)
        self._shelf = tempfile.SpooledTemporaryFile(16 * MIB)  # noqa: SIM115
        self._spans: dict[Entry, tuple[int, int]] = {}
        for entry, piece in reread(entry for entry in comparison.only_before if entry.id is not None):
            self.earlier[entry.id or ""].append(entry)
            self._spans[entry] = self._shelf.tell(), self._shelf.write(getattr(piece, "raw", b""))
        self._earlier_files = {entry.origin.file for entry in comparison.only_before}
        self.gone = self._gone()

    def close(self) -> None:
        self._shelf.close()

    def kind(self, entry: Entry) -> Revision:
        """Whether the entry is new or changed.

        One with no id counts as changed if its file has lost an entry.
        """
        existed = entry.origin.file in self._earlier_files if entry.id is None else entry.id in self.earlier
        return Revision.CHANGED if existed else Revision.NEW

    def as_it_was(self, record_id: str | None) -> Record | None:
        if record_id not in self.earlier:
            return None
        start, size = self._spans[entry := self.earlier[record_id][0]]
        self._shelf.seek(start)
        document = parse(Piece(entry.origin, self._shelf.read(size)))
        return readable(document) if isinstance(document, Document) else None

    def _gone(self) -> list[Entry]:
        """The records that were removed.

        One whose file is now damaged does not count: it may still be there, and the damage is reported
        instead.
        """
        present = self.comparison.unchanged.keys() | {entry.id for entry in self.changed}
        damaged = {entry.origin.file for entry in self.changed if entry.id is None}
        firsts = (versions[0] for name, versions in self.earlier.items() if name not in present)
        return [entry for entry in firsts if entry.origin.file not in damaged and entry.path not in damaged]


@dataclass(frozen=True, slots=True)
class Scope:
    """The paths to read `before` a change, and `now`, which has those too. The `needed` ones must exist."""

    before: tuple[str, ...]
    now: tuple[str, ...]
    needed: tuple[str, ...]


class Base:
    """A revision to compare the working tree with. It reads from git until it is closed."""

    def __init__(self, name: str, scope: Scope) -> None:
        self.name, self._scope = name, scope
        self.repository = repository_of(scope.now)
        self.merge_base, self.tip = self.repository.merge_base_and_tip(name)
        self._objects = Objects(self.repository)

    def close(self) -> None:
        self._objects.close()

    def files_in(self, commit: str) -> list[File]:
        return committed_files(self._objects, commit, self._scope.now)

    def both_sides(self, report: str | None = None) -> tuple[list[File], list[File]]:
        """The files in the merge base, and those in the working tree.

        A path that is in neither is refused, because a mistyped path would otherwise pass the gate.
        """
        before = committed_files(self._objects, self.merge_base, self._scope.before)
        now = working_files(self.repository, self._scope.now, report)
        for path in self._scope.needed:
            below = os.path.join(path, "")
            if not os.path.lexists(path) and not any(f"{file.path}/".startswith(below) for file in before):
                raise InputError(f"{path}: no such file or folder, here or in the merge base")
        if not (before or now):
            raise InputError(f"no records in {', '.join(self._scope.now)}, here or in the merge base")
        return before, now

    def removed_by_the_other_side(self) -> set[str | None]:
        """During a merge, the ids that the branch being merged has deleted, and that HEAD still has."""
        ids: set[str | None] = set()
        for other in self.repository.being_merged() if self.name == "HEAD" else ():
            if fork := self.repository.ask("merge-base", self.tip, other).stdout.decode().strip():
                with closing(Changes(self.files_in(fork), self.files_in(other))) as theirs:
                    ids.update(entry.id for entry in theirs.gone)
        return ids


def repository_of(paths: Sequence[str]) -> Repository:
    if STDIN in paths:
        raise InputError("--base needs files in a git repository, not standard input")
    return Repository.holding(paths)
