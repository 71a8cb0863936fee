"""What a site knows of all its cases together: their order, counts, relatives and words."""

from __future__ import annotations

import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from failuremap.auditing.audits import Audit, AuditStatus
from failuremap.reading.search import ACCENTS_AND_QUOTES, WORD, search_words, searched_text
from failuremap.record.record import Record
from failuremap.verifying.rows import Row, Status
from failuremap.writing.escaping import inert

_MOST_RELATIVES = 24
_MOST_BARS = 24
_NO_CATEGORY = "Not a well-formed record"
_NUMBER = re.compile(r"([0-9]+)")


class Listing(NamedTuple):
    """A case in the index. `stem` names its files. The index's script reads the fields in this order."""

    stem: str
    id: str
    title: str
    category: str
    family: str
    group: str
    status: Status
    audit: AuditStatus | None

    @classmethod
    def of(cls, stem: str, row: Row, record: Record | None, audit: Audit | None) -> Listing:
        def field(name: str) -> str:
            return sys.intern(inert(((record and record.get(name)) or "")[:200]))

        name = inert(row.id[:100]) if row.id else stem
        if record is None:
            return cls(stem, name, inert(row.origin.file), _NO_CATEGORY, "", "", row.status, None)
        kinds = field("category") or "No category", field("family"), field("evaluation_group")
        return cls(stem, name, field("title") or name, *kinds, row.status, audit.status if audit else None)


class Bar(NamedTuple):
    category: str | None  # None for all the smaller ones together
    counts: Counter[Status]


class Relatives(NamedTuple):
    """The first few related cases, and how many `more` there are."""

    listed: list[Listing]
    more: int

    @classmethod
    def of(cls, cases: Iterator[Listing], count: int) -> Relatives:
        listed = list(islice(cases, _MOST_RELATIVES))
        return cls(listed, count - len(listed))


class Catalogue:
    """All the cases of a site. Call `add` for each, and then `arrange`, before any other method."""

    def __init__(self) -> None:
        self.listings: list[Listing] = []
        self.by_category: dict[str, Counter[Status]] = defaultdict(Counter)
        self.by_audit = Counter[AuditStatus]()
        self._families: dict[str, list[Listing]] = defaultdict(list)
        self._groups: dict[str, dict[str, list[Listing]]] = defaultdict(lambda: defaultdict(list))
        self._group_sizes = Counter[str]()
        # A case's prose is kept as the numbers of its distinct words, which take a fraction of the room.
        self._vocabulary: dict[str, int] = {}
        self._words = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, listing: Listing, record: Record | None) -> None:
        self.listings.append(listing)
        self.by_category[listing.category][listing.status] += 1
        if listing.audit:
            self.by_audit[listing.audit] += 1
        text = searched_text(record) if record else f"{listing.id} {listing.title}"  # its id and its file
        words = dict.fromkeys(search_words(text))
        numbers = (self._vocabulary.setdefault(word, len(self._vocabulary)) for word in words)
        self._words.write(f'["{listing.stem}","[{",".join(map(str, numbers))}]"],\n'.encode())

    def arrange(self) -> None:
        self.listings.sort(key=_by_id)
        for listing in self.listings:
            if listing.family:
                self._families[listing.family].append(listing)
            if listing.group:
                self._groups[listing.group][_branch(listing)].append(listing)
                self._group_sizes[listing.group] += 1

    def family_of(self, case: Listing) -> Relatives:
        family = self._families.get(case.family, [case])
        return Relatives.of((other for other in family if other is not case), len(family) - 1)

    def group_of(self, case: Listing) -> Relatives:
        """The cases of its evaluation group that are not in its family."""
        if not case.group:
            return Relatives([], 0)
        branches, own = self._groups[case.group], _branch(case)
        others = (other for branch, cases in branches.items() if branch != own for other in cases)
        return Relatives.of(others, self._group_sizes[case.group] - len(branches[own]))

    def bars(self) -> list[Bar]:
        """The largest categories, and any other with a case that is not verified. The rest share one bar."""
        ranked = sorted(self.by_category.items(), key=lambda item: (-item[1].total(), item[0]))
        bars, rest = [], Counter[Status]()
        for rank, (category, counts) in enumerate(ranked):
            if rank < _MOST_BARS or counts[Status.VERIFIED] < counts.total():
                bars.append(Bar(category, counts))
            else:
                rest += counts
        return [*bars, Bar(None, rest)] if rest else bars

    def script(self) -> Iterator[bytes]:
        """The index's data. It is a script, since a page that is opened from disk cannot fetch JSON."""
        yield b"const CASES = [\n"
        yield from (f"{json.dumps(listing)},\n".encode() for listing in self.listings)
        search = {"ignored": ACCENTS_AND_QUOTES, "word": WORD, "vocabulary": " ".join(self._vocabulary)}
        yield f"];\nconst SEARCH = {json.dumps(search)};\nconst WORD_NUMBERS = [\n".encode()
        self._words.seek(0)
        yield from self._words
        yield b"];\n"

    def close(self) -> None:
        self._words.close()


def _branch(listing: Listing) -> str:
    """The case's subgroup within its evaluation group: its family, or the case alone if it has none."""
    return listing.family or listing.stem


def _by_id(listing: Listing) -> list[str | int]:
    """A sort key that compares the numbers in ids by value, so that FB-2 comes before FB-10."""
    return [int(part) if place % 2 else part for place, part in enumerate(_NUMBER.split(listing.id))]
