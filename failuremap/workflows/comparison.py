"""Which entries of a corpus differ between two snapshots.

What is equal is paired off in three rounds, each dearer than the last and left with less to do: whole files
by git's object ids, pieces by their bytes, and records by their parsed content.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, TypeVar

from failuremap.corpus.git.snapshots import File
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.piece import Gap, Piece
from failuremap.model.record import Origin
from failuremap.rules.revision import Fingerprint


@dataclass(slots=True, eq=False)
class Entry:
    """One piece of a file. Its `id` and `fingerprint` are filled in only if a round needs them."""

    file: File
    position: int
    origin: Origin
    digest: bytes | None
    id: str | None = None
    fingerprint: Fingerprint | None = None

    @property
    def path(self) -> str:
        return self.file.path


@dataclass(frozen=True, slots=True)
class Comparison:
    """`unchanged` gives the place of each id that was left alone; it is not read if nothing differs."""

    only_before: list[Entry]
    only_now: list[Entry]
    unchanged: dict[str, str]


def compare(before: Sequence[File], now: Sequence[File]) -> Comparison:
    replaced, touched = _unpaired(before, now, lambda file: file.oid)
    candidates = list(_entries(touched))
    old, new = _unpaired(list(_entries(replaced)), candidates, lambda entry: entry.digest)
    for entry, piece in reread([*old, *new]):
        if isinstance(document := parse(piece), Document):
            entry.id, entry.fingerprint = document.id, Fingerprint.of(document.data)
    old, new = _unpaired(old, new, lambda entry: entry.fingerprint and entry.fingerprint.content)
    return Comparison(old, new, _claims(now, new) if old or new else {})


def reread(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Piece | Gap]]:
    """Pieces are read again when they are needed, so that none is kept."""
    for file, group in groupby(entries, lambda entry: entry.file):
        pieces = enumerate(file.pieces())
        for entry in group:
            wanted = (piece for position, piece in pieces if position == entry.position)
            yield entry, next(wanted, Gap.unreadable(entry.origin, "the file changed while it was read"))


def _entries(files: Iterable[File]) -> Iterator[Entry]:
    for file in files:
        for position, piece in enumerate(file.pieces()):
            digest = (
                piece.digest
                if isinstance(piece, Gap)
                else hashlib.sha256(piece.raw.strip(b" \t\r\n")).digest()
            )
            yield Entry(file, position, piece.origin, digest)


def _claims(files: Iterable[File], changed: Iterable[Entry]) -> dict[str, str]:
    left_out = {(entry.file, entry.position) for entry in changed}
    claims: dict[str, str] = {}
    for file in files:
        for position, piece in enumerate(file.pieces()):
            if (file, position) not in left_out and (claimed := parse(piece).id) is not None:
                claims.setdefault(claimed, str(piece.origin))
    return claims


class _Placed(Protocol):
    @property
    def path(self) -> str: ...


_Item = TypeVar("_Item", bound=_Placed)


def _unpaired(
    old: Sequence[_Item], new: Sequence[_Item], key: Callable[[_Item], Hashable | None]
) -> tuple[list[_Item], list[_Item]]:
    """What is left on each side. What stayed in its file pairs first, so that a copy is what is new."""
    paired: set[_Item] = set()
    for in_place in (True, False):
        waiting: dict[Hashable, list[_Item]] = defaultdict(list)
        for item in reversed(old):
            if item not in paired and key(item) is not None:
                waiting[key(item), in_place and item.path].append(item)
        for item in new:
            if item not in paired and (partners := waiting.get((key(item), in_place and item.path))):
                paired.update((item, partners.pop()))
    return [item for item in old if item not in paired], [item for item in new if item not in paired]
