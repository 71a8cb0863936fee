"""How records are searched, by `fmap list` and on a site alike."""

from __future__ import annotations

import re
import unicodedata

from failuremap.model.record import Record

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
