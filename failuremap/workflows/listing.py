"""The records of a corpus that match a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from failuremap.corpus.loader import load
from failuremap.corpus.lookup import default_corpus
from failuremap.model.record import Record, Rejected

_SEARCHED = (
    *("id", "title", "abstract", "category", "family", "evaluation_group"),
    *("contract", "root_cause", "failed_approach", "relevance"),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """Every part that is given must match. Text matches anywhere in its field, in any case."""

    search: str = ""
    category: str = ""
    family: str = ""
    group: str = ""
    stage: str = ""

    def matches(self, record: Record) -> bool:
        def text(*fields: str) -> str:
            return "\n".join(record.get(field) or "" for field in fields).casefold()

        return (
            all(word in text(*_SEARCHED) for word in self.search.casefold().split())
            and self.category.casefold() in text("category")
            and self.family.casefold() in text("family")
            and self.group.casefold() in text("evaluation_group")
            and (not self.stage or record.stage(self.stage) is not None)
        )


def matching(paths: Sequence[str], query: Query) -> Iterator[Record | Rejected]:
    """What could not be read is passed on: it might have matched."""
    entries = load(*paths or [default_corpus()])
    return (entry for entry in entries if isinstance(entry, Rejected) or query.matches(entry))
