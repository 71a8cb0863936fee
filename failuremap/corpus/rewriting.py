"""Putting new records in the place of old ones, and leaving the rest of their file as it is."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from failuremap.model.errors import RefusedError

_GZIP = b"\x1f\x8b"


def rewritten(path: str, replacements: Iterable[tuple[str, str]]) -> bytes:
    """The file's content with each (old, new) text replaced, compressed and encoded as it was before.

    The replacements must be in the order in which their old texts stand in the file.
    """
    content = Path(path).read_bytes()
    try:
        plain = gzip.decompress(content) if content.startswith(_GZIP) else content
        encoding = json.detect_encoding(plain).removesuffix("-sig")
        errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        text, parts, done = plain.decode(encoding, errors), [], 0
        for old, new in replacements:
            start = text.index(old, done)
            parts += [text[done:start], new]
            done = start + len(old)
    except (OSError, EOFError, ValueError, zlib.error):
        raise RefusedError(f"{path} was not rewritten: it is damaged, or changed while it was read") from None
    plain = "".join([*parts, text[done:]]).encode(encoding, errors)
    return gzip.compress(plain, mtime=0) if content.startswith(_GZIP) else plain
