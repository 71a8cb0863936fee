"""How records are searched, by `fmap list` and on a site alike.

The records of a corpus that match a query.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from failuremap.corpus.loader import load
from failuremap.corpus.lookup import default_corpus
from failuremap.record.record import Record, Rejected
from failuremap.verifying.reports.json_report import origin_fields
from failuremap.writing.escaping import json_text

_SEARCHED = (
    *("id", "title", "abstract", "category", "family", "evaluation_group"),
    *("contract", "root_cause", "failed_approach", "relevance"),
)
# The site's script is given these two patterns, so they keep to what JavaScript reads as Python does.
ACCENTS_AND_QUOTES = "[\u0300-\u036f'\"`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a\u300c-\u300f]"
WORD = "[^\t-\r\x1c- \x85\u1680\u2028\u2029]+"


def folded(text: str) -> str:
    """The text in capitals, without accents or quotes. JavaScript has no `casefold`; two steps do its job."""
    return re.sub(ACCENTS_AND_QUOTES, "", unicodedata.normalize("NFKD", text)).lower().upper()


def search_words(text: str) -> list[str]:
    return re.findall(WORD, folded(text))


def searched_text(record: Record) -> str:
    """The text that a search looks in. A record matches if each word is in this text, once `folded`."""
    return "\n".join(record.get(field) or "" for field in _SEARCHED)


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


_LISTED = ("title", "category", "family", "evaluation_group", "variant", "checks")


def write_listing(records: Iterable[Record], stream: TextIO) -> None:
    stream.write("[")
    for position, record in enumerate(records):
        fields = {
            "id": record.id,
            **origin_fields(record.origin),
            **{name: record.get(name) for name in _LISTED},
            "stages": [stage.name for stage in record.stages],
        }
        stream.write(f"{',' if position else ''}\n  {json_text(fields)}")
    stream.write("\n]\n")
