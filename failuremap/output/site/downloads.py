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
    """The record's file, for the page to carry: from disk, a browser would show the file and not save it."""
    return base64.b64encode(gzip.compress(record_bytes(record), 6, mtime=0)).decode()


def as_address(source: str) -> str:
    """A script as a link. As a file, a stranger's `.py` might be run by the host that serves it."""
    return f"data:text/x-python;base64,{base64.b64encode(source.encode('utf-8', 'surrogatepass')).decode()}"


def bundle(stem: str, record: Record) -> bytes:
    """The same record gives the same bytes: a member's date is zip's earliest."""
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
