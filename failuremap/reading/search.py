"""`fmap list`, and how records are searched there and on a site alike."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from failuremap.corpus.loader import load
from failuremap.corpus.lookup import default_corpus
from failuremap.errors import FAILED
from failuremap.record.record import Record, Rejected
from failuremap.verifying.reports.json_report import origin_fields
from failuremap.writing.escaping import json_text
from failuremap.writing.notices import terminal_on, warn, warn_of

_SEARCHED = (
    *("id", "title", "abstract", "category", "family", "evaluation_group"),
    *("contract", "root_cause", "failed_approach", "relevance"),
)
# The site's script is given these two patterns, so they keep to what JavaScript reads as Python does.
ACCENTS_AND_QUOTES = "[\u0300-\u036f'\"`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a\u300c-\u300f]"
WORD = "[^\t-\r\x1c- \x85\u1680\u2028\u2029]+"
_LISTED = ("title", "category", "family", "evaluation_group", "variant", "checks")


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


def list_matching(paths: Sequence[str], query: Query, form: str) -> int:
    """List the matching records, and return the exit status.

    An entry that cannot be read is named, and fails the command, since it might have matched.
    """
    entries, status = load(*paths or [default_corpus()]), 0

    def matching() -> Iterator[Record]:
        nonlocal status
        for entry in entries:
            if isinstance(entry, Rejected):
                warn_of(entry)
                status = FAILED
            elif query.matches(entry):
                yield entry

    if form == "json":
        _write_listing(matching(), sys.stdout)
    else:
        from failuremap.reading.listing_view import print_listing

        if not print_listing(terminal_on(sys.stdout), matching()):
            warn("no record matches")
    return status


def _write_listing(records: Iterable[Record], stream: TextIO) -> None:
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
