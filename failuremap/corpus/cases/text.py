"""Reading one file that a person saved, within the limit on a record's size."""

from __future__ import annotations

import json

from failuremap.corpus.streams.splitting import MAX_RECORD_BYTES
from failuremap.model.errors import InputError, RefusedError
from failuremap.model.options import size_text


def read_limited(path: str) -> bytes:
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_RECORD_BYTES:
        raise RefusedError(f"{path}: too large; it may be at most {size_text(MAX_RECORD_BYTES)}")
    return content


def read_text(path: str) -> str:
    content = read_limited(path)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RefusedError(f"{path}:{line}: not {error.encoding.upper()} text; save it as UTF-8") from None
