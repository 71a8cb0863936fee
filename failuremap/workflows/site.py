"""Verifying a corpus for its site."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

from failuremap.corpus.loader import validated
from failuremap.corpus.parsing import parse
from failuremap.corpus.streams.piece import Piece
from failuremap.model.record import Record, Rejected
from failuremap.model.report import Row, Summary
from failuremap.output.site.writer import SiteWriter
from failuremap.workflows.show import as_case
from failuremap.workflows.verify import Verifier


def published_rows(
    entries: Iterable[Record | Rejected], verifier: Verifier, site: SiteWriter
) -> Generator[Row, None, None]:
    """Each row, once its page is made; the site is written after the last."""
    # Thousands of records may wait behind a slow one, so they wait packed.
    waiting: deque[bytes | None] = deque()

    def noted() -> Iterator[Record | Rejected]:
        for entry in entries:
            waiting.append(
                zlib.compress(entry.text.encode("utf-8", "surrogatepass"), 1)
                if isinstance(entry, Record)
                else None
            )
            yield entry

    summary = Summary()
    with closing(site), closing(verifier.rows(noted())) as rows:
        for row in rows:
            packed = waiting.popleft()
            record = packed and validated(parse(Piece(row.origin, zlib.decompress(packed))))
            site.add(
                row, as_case(record, row.case_digest, row.findings) if isinstance(record, Record) else None
            )
            summary = summary.including(row)
            yield row
        site.finish(summary)
