"""One of N parts of a corpus, for a CI matrix."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from failuremap.corpus.parsing import Document, likely_id, parse
from failuremap.corpus.streams.piece import Gap, Piece
from failuremap.model.errors import InputError
from failuremap.model.record import Rejected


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

    def documents(self, pieces: Iterable[Piece | Gap]) -> Iterator[Document | Rejected]:
        """Parse the pieces that belong to this shard. Most pieces of other shards are never parsed.

        A piece goes by its id, so that duplicates land in one shard, or by its path if it has no id.
        """
        for piece in pieces:
            likely, holds_path = likely_id(piece), self.holds(piece.origin.path)
            if holds_path or (likely is not None and self.holds(likely)):
                document = parse(piece)
                if holds_path if document.id is None else self.holds(document.id):
                    yield document
