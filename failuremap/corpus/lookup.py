"""Finding the one record that an id or a path names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from failuremap.corpus.discovery import bundled, find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import Document, likely_id, parse
from failuremap.errors import InputError
from failuremap.record.record import Rejected

DEFAULT_CORPUS = "records"
_FEW_FILES = 2_000  # if more files than this are named for other ids, none of them is searched
ID = re.compile(r"[A-Z]+-[0-9]+")


def find_one(name: str, records: str | None) -> Document | Rejected:
    """The record that `name` refers to, as a file or else as an id.

    For an id, it is the first match in the corpus, or else among the bundled records.
    """
    wanted = name.upper()
    if os.path.isfile(name) or not ID.fullmatch(wanted):
        return _only_record(name)
    if (document := find_by_id(wanted, records)) is not None:
        return document
    places = ", ".join(_corpora(records)[:-1])
    raise InputError(
        f"no record has the id {wanted} in {places + ' or ' if places else ''}the bundled records; "
        "name a corpus with --records PATH"
    )


def find_by_id(wanted: str, records: str | None) -> Document | Rejected | None:
    return next(filter(None, (_search(corpus, wanted) for corpus in _corpora(records))), None)


def ids_by_file_name(records: str | None) -> Iterator[str]:
    """The ids in the names of the corpus's files. No file is read, so this is quick enough for completion."""
    for file in find_files([corpus for corpus in _corpora(records) if os.path.exists(corpus)]):
        if ID.fullmatch(stem := _stem(file)):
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
    """The first record in the corpus with the `wanted` id, or None.

    A file or zip member that is named for the id counts as that record even if it cannot be read.
    """
    for piece in read_pieces(_likeliest_first(corpus, wanted)):
        is_named = piece.origin.index is None and _stem(piece.origin.member or piece.origin.path) == wanted
        if is_named or likely_id(piece) == wanted:
            document = parse(piece)
            if document.id == wanted or (document.id is None and is_named):
                return document
    return None


def _likeliest_first(corpus: str, wanted: str) -> Iterator[str]:
    if os.path.isfile(usual := os.path.join(corpus, f"{wanted}.json")):
        yield usual
    unnamed, named_for_others = [], []
    for file in find_files([corpus]):
        stem = _stem(file)
        if stem == wanted:
            yield file
        elif ID.fullmatch(stem) and file.lower().endswith((".json", ".json.gz")):
            named_for_others.append(file)
        else:
            unnamed.append(file)
    yield from unnamed
    if len(named_for_others) <= _FEW_FILES:
        yield from named_for_others


def _stem(file: str) -> str:
    return os.path.basename(file).partition(".")[0].upper()
