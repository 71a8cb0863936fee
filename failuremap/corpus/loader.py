"""Loading the records of files and folders, or of one shard of them."""

from __future__ import annotations

import hashlib
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from failuremap.corpus.discovery import STDIN, find_files
from failuremap.corpus.file_reading import HEAD, pieces_of, read_pieces
from failuremap.corpus.json_parsing import Document, likely_id, parse
from failuremap.corpus.pieces import MAX_RECORD_BYTES, Gap, Piece
from failuremap.corpus.pointer_lines import located, place_of_id
from failuremap.corpus.schema import accepts_quickly, schema_findings, stages_are_well_formed
from failuremap.errors import InputError
from failuremap.record.findings import Code, Finding
from failuremap.record.record import (
    MOST_STAGES,
    STAGE_SECTIONS,
    Origin,
    Record,
    Rejected,
    record_of,
    stage_names,
)


def load(*paths: str | os.PathLike[str]) -> Iterator[Record | Rejected]:
    """The records in these files and folders, one at a time. A bad entry is yielded as a `Rejected`.

    Raises `InputError` if a path does not exist, or if the paths hold no record.
    """
    return load_shard([os.fspath(path) for path in paths], None)


def load_shard(
    paths: Sequence[str], shard: Shard | None, report: str | None = None
) -> Iterator[Record | Rejected]:
    """Like `load`, but for one shard, if given. The shard may be empty, but the paths must hold a record."""
    return map(entry_in, unparsed(paths, shard, report))


def unparsed(paths: Sequence[str], shard: Shard | None, report: str | None = None) -> Iterator[Piece | Gap]:
    """Like `load_shard`, for a caller that has `entry_in` called elsewhere."""
    pieces = read_pieces(find_files(paths, report))
    if (first := next(pieces, None)) is None:
        raise InputError(f"no records in {', '.join(paths) or 'an empty list of paths'}")
    pieces = chain([first], pieces)
    return filter(shard.holds_piece, pieces) if shard else pieces


def entry_in(item: Piece | Gap | Record | Rejected) -> Record | Rejected:
    return validated(parse(item)) if isinstance(item, Piece | Gap) else item


def size_of(item: Piece | Gap | Record | Rejected) -> int:
    return len(item.raw) if isinstance(item, Piece) else len(item.text) if isinstance(item, Record) else 0


@dataclass(frozen=True, slots=True)
class Shard:
    number: int
    count: int

    @classmethod
    def named(cls, text: str) -> Shard:
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"a shard is I/N, with I from 1 to N, such as 1/4; not {text!r}")
        return cls(int(match[1]), int(match[2]))

    def holds(self, name: str) -> bool:
        digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).digest()
        return int.from_bytes(digest) % self.count == self.number - 1

    def holds_piece(self, piece: Piece | Gap) -> bool:
        """A piece goes by its id, so that duplicates land in one shard, or by its path if it has no id."""
        likely, holds_path = likely_id(piece), self.holds(piece.origin.path)
        if likely is None or self.holds(likely) == holds_path:
            return holds_path
        return holds_path if parse(piece).id is None else not holds_path


def count_records(paths: Sequence[str], shard: Shard | None, report: str | None = None) -> int | None:
    """Estimate the number of entries without parsing any. None for a pipe, which can be read only once."""
    count = 0
    for file in find_files(paths, report):
        is_regular = file != STDIN and os.path.isfile(file)
        if not is_regular and (file == STDIN or os.path.exists(file)):
            return None
        if shard:
            count += sum(shard.holds(likely_id(piece) or file) for piece in read_pieces([file]))
        elif is_regular and not (file.lower().endswith(".json") and os.path.getsize(file) < HEAD):
            count += sum(1 for _ in read_pieces([file]))
        else:
            count += 1
    return count


def lone_record(path: str) -> dict[str, Any] | None:
    """The record, even a faulty one, in a plain file that holds one and nothing else."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_RECORD_BYTES + 1)
    except OSError:
        return None
    document = parse(Piece(Origin(path), content)) if len(content) <= MAX_RECORD_BYTES else None
    data = document.data if isinstance(document, Document) else None
    return data if isinstance(data, dict) and "implementations" in data else None


def load_content(content: bytes) -> Record | Rejected:
    return validated(parse(next(pieces_of(io.BufferedReader(io.BytesIO(content)), Origin(STDIN)))))


def validated(document: Document | Rejected) -> Record | Rejected:
    if isinstance(document, Rejected):
        return document
    if findings := schema_findings(document.data) or _too_many_stages(document.data):
        text, origin = document.text, document.origin
        id_line = place_of_id(text, origin.line, origin.column)[0] if document.id else None
        return Rejected(document.id, origin, located(findings, text, origin.line, origin.column), id_line)
    return as_record(document)


def readable(document: Document) -> Record:
    """Any document as a `Record`, for display only. It has stages only if they are well formed."""
    data = document.data if isinstance(document.data, dict) else {"value": document.data}
    if (accepts_quickly(data) or stages_are_well_formed(data)) and not _too_many_stages(data):
        return as_record(document)
    return Record(document.id or "", document.origin, (), data, document.text)


def _too_many_stages(data: dict[str, Any]) -> list[Finding]:
    counts = {section: len(stage_names(data[section], having)) for section, having in STAGE_SECTIONS.items()}
    message = f"a record may have at most {MOST_STAGES} stages"
    return [
        Finding(Code.TOO_LARGE, message, f"/{name}") for name, count in counts.items() if count > MOST_STAGES
    ]


def as_record(document: Document) -> Record:
    """The record in a document whose `implementations` and `verification` fit the schema."""
    return record_of(document.data, document.origin, document.text)
