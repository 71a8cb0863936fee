"""Files as parsed documents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from failuremap.corpus.parsing import MAX_RECORD_BYTES, Document, parse, refuse
from failuremap.model.finding import Code
from failuremap.model.record import Origin, Rejected

_USUAL_SIZE = 1 << 16


def read_documents(files: Iterable[str]) -> Iterator[Document | Rejected]:
    for path in files:
        try:
            with open(path, "rb") as file:
                raw = file.read(_USUAL_SIZE)
                if len(raw) == _USUAL_SIZE:
                    raw += file.read(MAX_RECORD_BYTES)
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            yield refuse(Origin(path), Code.UNREADABLE, f"cannot be read: {cause}")
        else:
            yield parse(raw, Origin(path))
