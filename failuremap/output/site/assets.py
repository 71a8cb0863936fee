"""Style sheets and scripts, each named by its content so that no cache can serve an older one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Asset(NamedTuple):
    address: str
    content: bytes


def address_of(name: str, content: Iterable[bytes]) -> str:
    """Where `site.css` goes in the site, such as `assets/site.0123456789abcdef.css`."""
    digest = hashlib.sha256()
    for part in content:
        digest.update(part)
    stem, _, ending = name.partition(".")
    return f"assets/{stem}.{digest.hexdigest()[:16]}.{ending}"


def fixed_assets() -> dict[str, Asset]:
    """The assets that are the same in every site, by their names without a digest."""
    folder = Path(__file__).with_name("static")
    contents = {name: (folder / name).read_bytes() for name in ("site.css", "site.js", "index.js")}
    return {name: Asset(address_of(name, [content]), content) for name, content in contents.items()}
