"""Finding which entries of a corpus differ between two snapshots.

Equal items are paired off in three rounds: whole files by git's object ids, then pieces by their bytes, then
records by their parsed content. Each round costs more for an item than the last, but has fewer items left.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, TypeVar

from failuremap.corpus.git.snapshots import File
from failuremap.corpus.parsing import Document, likely_id, likely_sources, parse
from failuremap.corpus.streams.layout import ending_of
from failuremap.corpus.streams.piece import Gap, Piece
from failuremap.model.options import MIB
from failuremap.model.record import Origin
from failuremap.rules.likeness import sketch
from failuremap.rules.revision import Fingerprint

_KEPT_BYTES = 16 * MIB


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
