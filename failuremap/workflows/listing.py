"""The records of a corpus that match a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from failuremap.corpus.loader import load
from failuremap.corpus.lookup import default_corpus
from failuremap.model.record import Record, Rejected
from failuremap.model.search import folded, search_words, searched_text


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """Every part must match. Text matches anywhere in its field, whatever its case, accents or quotes."""

    search: str = ""
    category: str = ""
    family: str = ""
    group: str = ""
    stage: str = ""

    def matches(self, record: Record) -> bool:
        prose = folded(searched_text(record)) if self.search else ""
        fields = {"category": self.category, "family": self.family, "evaluation_group": self.group}
        return (
            all(word in prose for word in search_words(self.search))
            and all(folded(text) in folded(record.get(field) or "") for field, text in fields.items())
            and (not self.stage or record.stage(self.stage) is not None)
        )


def matching(paths: Sequence[str], query: Query) -> Iterator[Record | Rejected]:
    """The matching records, and every entry that could not be read, since it might have matched."""
    entries = load(*paths or [default_corpus()])
    return (entry for entry in entries if isinstance(entry, Rejected) or query.matches(entry))
