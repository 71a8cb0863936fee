"""The site, as one more format of the report. Pages wait on disk until every case's relatives are known."""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator

from failuremap.sandbox.options import Environment
from failuremap.site.browser.browser_offer import BrowserOffer
from failuremap.site.catalogue import Catalogue, Listing
from failuremap.site.pages import (
    RELATIVES_MARK,
    Asset,
    Judged,
    Pages,
    address_of,
    bundle,
    fixed_assets,
    record_bytes,
)
from failuremap.site.site_folder import SiteFolder
from failuremap.verifying.rows import Row, Summary

_SAFE_ID = re.compile(r"[A-Z]{1,40}-[0-9]{1,40}")


class SiteWriter:
    """`audit_seed` is None for a site without audits."""

    def __init__(
        self,
        folder: str,
        title: str,
        environment: Environment,
        browser: BrowserOffer,
        *,
        audit_seed: int | None,
    ) -> None:
        self._folder = SiteFolder(folder)
        self._assets = fixed_assets() | {
            name: Asset(name, content) for name, content in browser.files.items()
        }
        self._pages = Pages(title, environment, audit_seed, self._assets, browser)
        self._catalogue = Catalogue()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._spooled: list[Listing] = []
        self._files = {"index": "html"}
        self._copies = Counter[str]()
        self.index_path = os.path.join(folder, "index.html")
        self.audit_counts = self._catalogue.by_audit
        self.kept_back: list[str] = []  # the ids of the records that are not offered

    def add(self, judged: Judged) -> None:
        stem, record = self._stem(judged.row), judged.case.record if judged.case else None
        listing = Listing.of(stem, judged.row, record, judged.audit)
        self._catalogue.add(listing, record)
        downloads = {}
        if record and judged.is_offered:
            downloads = {"json": record_bytes(record), "zip": bundle(stem, record)}
        elif record:
            self.kept_back.append(record.id)
        self._files[f"cases/{stem}"] = " ".join(["html", *downloads])
        files = self._pages.case(listing, judged), downloads
        marshal.dump(zlib.compress(marshal.dumps(files), 1), self._spool)
        self._spooled.append(listing)

    def ids(self) -> Iterator[str]:
        return (listing.id for listing in self._spooled)

    def finish(self, summary: Summary) -> None:
        """Write the site: first the assets, then the pages that name them, and the index last."""
        folder, catalogue = self._folder, self._catalogue
        catalogue.arrange()
        data_address = address_of("cases.js", catalogue.script())
        for address in (data_address, *(asset.address for asset in self._assets.values())):
            stem, _, ending = address.rpartition(".")
            self._files[stem] = ending
        folder.claim(self._files)
        folder.write(data_address, catalogue.script())
        for asset in self._assets.values():
            folder.update(asset.address, asset.content)
        self._spool.seek(0)
        for listing in self._spooled:
            page, downloads = marshal.loads(zlib.decompress(marshal.load(self._spool)))
            page = page.replace(RELATIVES_MARK, self._pages.relatives(listing, catalogue))
            for ending, content in (downloads | {"html": page.encode()}).items():
                folder.update(f"cases/{listing.stem}.{ending}", content)
        folder.update("index.html", self._pages.index(catalogue, summary, data_address).encode())
        folder.drop_all_but(self._files)

    def close(self) -> None:
        self._spool.close()
        self._catalogue.close()
        self._folder.close()

    def _stem(self, row: Row) -> str:
        """The name of a row's files: its id if that is safe in a path, or else a hash.

        Repeats are numbered.
        """
        stem = row.id or ""
        if not _SAFE_ID.fullmatch(stem):
            stem = f"entry-{hashlib.sha256(ascii(row.id or str(row.origin)).encode()).hexdigest()[:12]}"
        if f"cases/{stem}" not in self._files:
            return stem
        self._copies[stem] += 1
        return f"{stem}.{self._copies[stem] + 1}"
