"""Finding the records that are new, changed or gone: between two sets of files, or since a base.

Equal items are paired off in three rounds: whole files by git's object ids, then pieces by their bytes, then
records by their parsed content. Each round costs more for an item than the last, but has fewer items left.
"""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, TypeVar

from failuremap.corpus.discovery import STDIN
from failuremap.corpus.git import Objects, Repository
from failuremap.corpus.json_parsing import Document, likely_id, likely_sources, parse
from failuremap.corpus.loader import readable
from failuremap.corpus.pieces import Gap, Piece, ending_of
from failuremap.errors import InputError
from failuremap.gating.snapshots import File, committed_files, working_files
from failuremap.record.digests import Fingerprint
from failuremap.record.record import Origin, Record
from failuremap.sizes import MIB
from failuremap.syntax.near_duplicates import sketch
from failuremap.verifying.rows import Revision

_KEPT_BYTES = 16 * MIB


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


@dataclass(slots=True, eq=False)
class Entry:
    """One piece of a file. Until the last round has parsed it, `id` is None or only the `likely_id`."""

    file: File
    position: int
    origin: Origin
    digest: bytes | None
    id: str | None
    kept: Piece | Gap | None = None
    fingerprint: Fingerprint | None = None
    sketches: tuple[int, ...] = ()

    @property
    def path(self) -> str:
        return self.file.path


@dataclass(frozen=True, slots=True)
class Comparison:
    """The entries that are only in the earlier snapshot, and those that are only in the later one.

    `left_alone` is every unchanged entry, or is empty if no entry with an id changed. `unchanged` maps an id
    to the place of an unchanged record, only for the ids that occur in the first two lists.
    """

    only_before: list[Entry]
    only_now: list[Entry]
    unchanged: dict[str, str]
    left_alone: list[Entry]


def compare(before: Sequence[File], now: Sequence[File], *, sketched: bool = False) -> Comparison:
    """Compare two snapshots.

    If `sketched`, the later scripts get their `sketch` now, saving a second read.
    """
    replaced, touched = _unpaired(before, now, lambda file: file.oid and (file.oid, ending_of(file.path)))
    earlier = [
        Entry(file, position, piece.origin, piece.digest, None)
        for file in replaced
        for position, piece in enumerate(file.pieces())
    ]
    later = list(_entries(touched, sketched, keep_all_but={entry.digest for entry in earlier}))
    old, new = _unpaired(earlier, later, lambda entry: entry.digest)
    for entry, piece in reread([*old, *new]):
        entry.id, entry.fingerprint = identified(piece)
    old, new = _unpaired(old, new, lambda entry: entry.fingerprint and entry.fingerprint.content)
    ids = {entry.id for entry in (*old, *new) if entry.id is not None}
    left_alone = [*_without(later, new), *_entries(_without(now, touched), sketched)] if ids else []
    return Comparison(old, new, _places(ids, left_alone), left_alone)


def identified(piece: Piece | Gap) -> tuple[str | None, Fingerprint | None]:
    if not isinstance(document := parse(piece), Document):
        return None, None
    name, text = document.id, document.text
    del document  # the fingerprint parses its own copy, and one can take hundreds of megabytes
    return name, Fingerprint.of(text)


def reread(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Piece | Gap]]:
    """Each entry with its piece, which is read from its file again unless it was kept in memory."""
    for file, group in groupby(entries, lambda entry: entry.file):
        pieces = enumerate(file.pieces())
        for entry in group:
            wanted = (piece for position, piece in pieces if position == entry.position)
            lost = Gap.unreadable(entry.origin, "the file changed while it was read")
            yield entry, entry.kept or next(wanted, lost)


def _entries(
    files: Iterable[File], sketched: bool, keep_all_but: Container[bytes | None] | None = None
) -> Iterator[Entry]:
    room = _KEPT_BYTES
    for file in files:
        for position, piece in enumerate(file.pieces()):
            entry = Entry(file, position, piece.origin, piece.digest, likely_id(piece))
            if sketched:
                entry.sketches = tuple(map(sketch, likely_sources(piece)))
            if room > 0 and keep_all_but is not None and entry.digest not in keep_all_but:
                entry.kept = piece
                room -= len(piece.raw) if isinstance(piece, Piece) else 0
            yield entry


def _places(ids: Container[str | None], entries: Iterable[Entry]) -> dict[str, str]:
    places: dict[str, str] = {}
    for entry, piece in reread(entry for entry in entries if entry.id in ids):
        if (confirmed := parse(piece).id) is not None:
            places.setdefault(confirmed, str(entry.origin))
    return places


class _Placed(Protocol):
    @property
    def path(self) -> str: ...


_Item = TypeVar("_Item", bound=_Placed)


def _without(items: Iterable[_Item], unwanted: Iterable[_Item]) -> list[_Item]:
    left_out = set(unwanted)
    return [item for item in items if item not in left_out]


def _unpaired(
    old: Sequence[_Item], new: Sequence[_Item], key: Callable[[_Item], Hashable | None]
) -> tuple[list[_Item], list[_Item]]:
    """Pair off items with equal keys, and return what is left on each side.

    Items that stayed in their file are paired first, so that it is a copy, not its original, that is new.
    """
    paired: set[_Item] = set()
    for in_place in (True, False):
        waiting: dict[Hashable, list[_Item]] = defaultdict(list)
        for item in reversed(old):
            if item not in paired and key(item) is not None:
                waiting[key(item), in_place and item.path].append(item)
        for item in new:
            if item not in paired and (partners := waiting.get((key(item), in_place and item.path))):
                paired.update((item, partners.pop()))
    return _without(old, paired), _without(new, paired)
