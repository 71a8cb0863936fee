"""Finding the one record that an id or a path names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from failuremap.corpus.bundled import bundled
from failuremap.corpus.discovery import find_files
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.reading import read_pieces
from failuremap.model.errors import InputError
from failuremap.model.record import Rejected

DEFAULT_CORPUS = "records"
_ID = re.compile(r"[A-Z]+-[0-9]+")


def find_one(name: str, records: str | None) -> Document | Rejected:
    """The record in the file `name`; else the first with that id, in the corpus or among the bundled ones."""
    wanted = name.upper()
    if os.path.isfile(name) or not _ID.fullmatch(wanted):
        return _only_record(name)
    for corpus in _corpora(records):
        if (document := _search(corpus, wanted)) is not None:
            return document
    places = ", ".join(_corpora(records)[:-1])
    raise InputError(
        f"no record has the id {wanted} in {places + ' or ' if places else ''}the bundled records; "
        "name a corpus with --records PATH"
    )


def ids_by_file_name(records: str | None) -> Iterator[str]:
    """The ids that files are named for. It reads none of them, so it is quick enough for completion."""
    for file in find_files([corpus for corpus in _corpora(records) if os.path.exists(corpus)]):
        if _ID.fullmatch(stem := _stem(file)):
            yield stem


def default_corpus() -> str:
    return _corpora(None)[0]


def _corpora(records: str | None) -> list[str]:
    own = [records] if records else [DEFAULT_CORPUS] if os.path.isdir(DEFAULT_CORPUS) else []
    return [*own, str(bundled("records"))]


def _only_record(path: str) -> Document | Rejected:
    documents = list(islice(map(parse, read_pieces(find_files([path]))), 2))
    if not documents:
        raise InputError(f"no records in {path}")
    if len(documents) > 1:
        raise InputError(f"{path} holds several records; name one by its id, with --records {path}")
    return documents[0]


def _search(corpus: str, wanted: str) -> Document | Rejected | None:
    """Files named for the id come first. If one cannot be read, that is the answer."""
    files = sorted(find_files([corpus]), key=lambda file: _stem(file) != wanted)
    for document in map(parse, read_pieces(files)):
        name = document.origin.member or document.origin.path
        if document.id == wanted or (document.id is None and _stem(name) == wanted):
            return document
    return None


def _stem(file: str) -> str:
    return os.path.basename(file).partition(".")[0].upper()
