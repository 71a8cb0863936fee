"""Which record gets which address. Where several have one id, each keeps the address that it had."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from failuremap.corpus.discovery import STDIN, find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import parse
from failuremap.record.record import Origin

_SAFE_ID = re.compile(r"[A-Z]{1,40}-[0-9]{1,40}")


class Owner(NamedTuple):
    """A record as a later build can recognise it: by digests of its text, and of its file's name."""

    content: str
    file: str


class Addresses:
    """Reads the corpus ahead, since a record's address may depend on one that comes after it.

    `earlier` and `owners` say who has each stem, in the last build and in this one.
    """

    def __init__(self, paths: Sequence[str], earlier: Mapping[str, Owner]) -> None:
        claims: dict[str | None, dict[Origin, Owner]] = defaultdict(dict)
        files = (file for file in find_files(paths) if file != STDIN and os.path.isfile(file))  # not a pipe
        for piece in read_pieces(files):
            owner = Owner((piece.digest or b"").hex()[:16], _digest(os.path.normpath(piece.origin.file)))
            claims[parse(piece).id][piece.origin] = owner
        former: dict[str, dict[str, Owner]] = defaultdict(dict)
        for stem, owner in earlier.items():
            former[stem.partition(".")[0]][stem] = owner
        self.owners: dict[str, Owner] = {}
        self._stems: dict[tuple[str, Origin], str] = {}
        for name, claimants in claims.items():
            if name:
                base = _base(name)
                for origin, stem in _shared_out(base, claimants, former.get(base, {})).items():
                    self._stems[name, origin], self.owners[stem] = stem, claimants[origin]
        self._taken = set(self.owners)
        self._spare: dict[str, Iterator[str]] = {}

    def stem(self, name: str | None, origin: Origin, shown_origin: Origin) -> str:
        """The name of an entry's files: its id if that is safe in a path, or else a hash."""
        if not (stem := self._stems.pop((name or "", origin), None)):
            base = _base(name) if name else f"entry-{_digest(str(shown_origin))}"
            spare = self._spare.setdefault(base, _numbered(base))
            self._taken.add(stem := next(stem for stem in spare if stem not in self._taken))
        return stem


def _shared_out(base: str, claimants: dict[Origin, Owner], former: dict[str, Owner]) -> dict[Origin, str]:
    """First by what the last build had, then to a file that is named for the id, and then in order."""
    if len(claimants) == 1:
        return dict.fromkeys(claimants, base)
    stems: dict[Origin, str] = {}
    for part in (slice(0, 2), slice(0, 1), slice(1, 2)):  # unchanged, moved, edited
        taken, free = set(stems.values()), defaultdict(list)
        for stem, owner in reversed(former.items()):
            if stem not in taken:
                free[owner[part]].append(stem)
        for origin, owner in claimants.items():
            if origin not in stems and free[owner[part]]:
                stems[origin] = free[owner[part]].pop()
    taken = set(stems.values())
    rest = [origin for origin in claimants if origin not in stems]
    rest.sort(key=lambda origin: os.path.basename(origin.member or origin.path) != f"{base}.json")
    return stems | dict(zip(rest, (stem for stem in _numbered(base) if stem not in taken), strict=False))


def _numbered(base: str) -> Iterator[str]:
    return chain([base], (f"{base}.{number}" for number in count(2)))


def _base(name: str) -> str:
    return name if _SAFE_ID.fullmatch(name) else f"entry-{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:12]
