"""The files that a case's page offers."""

from __future__ import annotations

import base64
import gzip
import io
import re
import zipfile

from failuremap.model.record import Record


def record_bytes(record: Record) -> bytes:
    return record.text.encode("utf-8", "surrogatepass")


def embedded(record: Record) -> str:
    """The record's file, gzipped and in base64, to embed in its page.

    On a site opened from disk, a plain link would show the file instead of saving it.
    """
    return base64.b64encode(gzip.compress(record_bytes(record), 6, mtime=0)).decode()


def as_address(source: str) -> str:
    """A script as a `data:` URL. If it were a `.py` file, the host that serves the site might run it."""
    return f"data:text/x-python;base64,{base64.b64encode(source.encode('utf-8', 'surrogatepass')).decode()}"


def bundle(stem: str, record: Record) -> bytes:
    """A zip of the record and its scripts. Its dates are fixed, so the same record gives the same bytes."""
    members = {f"{stem}.json": record.text}
    for number, stage in enumerate(record.stages, 1):
        is_safe = re.fullmatch(r"[a-z_]{1,40}", stage.name)
        members[f"{stage.name if is_safe else f'stage-{number}'}.py"] = stage.source
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            member = zipfile.ZipInfo(f"{stem}/{name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text.encode("utf-8", "surrogatepass"), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
