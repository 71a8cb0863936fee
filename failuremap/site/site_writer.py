"""The site, as one more format of the report. Pages wait on disk until every case's relatives are known."""

from __future__ import annotations

import marshal
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence

from failuremap.record.record import Origin
from failuremap.site.addresses import Addresses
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
    stamped,
)
from failuremap.site.shown_commands import Build
from failuremap.site.site_folder import SiteFolder
from failuremap.verifying.rows import Summary


class SiteWriter:
    def __init__(
        self, folder: str, paths: Sequence[str], title: str, build: Build, browser: BrowserOffer
    ) -> None:
        self._folder = SiteFolder(folder)
        self._addresses = Addresses(paths, self._folder.owners)
        self._assets = fixed_assets() | {
            name: Asset(name, content) for name, content in browser.files.items()
        }
        self._pages = Pages(title, build, self._assets, browser)
        self._catalogue = Catalogue()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._spooled: list[Listing] = []
        self._files = {"index": "html"}
        self._first_with: dict[str, str | None] = {}  # by id, its stem if its file is offered
        self.index_path = os.path.join(folder, "index.html")
        self.audit_counts = self._catalogue.by_audit
        self.kept_back: list[str] = []  # the ids of the records that are not offered

    def add(self, judged: Judged, origin: Origin) -> None:
        """`origin` is where the entry really is, which its page may not tell."""
        row, record = judged.row, judged.case.record if judged.case else None
        stem = self._addresses.stem(row.id, origin, row.origin)
        first = self._first_with.setdefault(row.id or stem, stem if judged.is_offered else None)
        listing = Listing.of(stem, row, record, judged.audit)
        self._catalogue.add(listing, record)
        downloads = {}
        if record and judged.is_offered:
            downloads = {"json": record_bytes(record), "zip": bundle(stem, record)}
        elif record:
            self.kept_back.append(record.id)
        self._files[f"cases/{stem}"] = " ".join(["html", *downloads])
        files = self._pages.case(listing, judged, None if first == stem else first), downloads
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
        folder.claim(self._files, self._addresses.owners)
        folder.write(data_address, catalogue.script())
        for asset in self._assets.values():
            folder.update(asset.address, asset.content)
        self._spool.seek(0)
        for listing in self._spooled:
            page, downloads = marshal.loads(zlib.decompress(marshal.load(self._spool)))
            page = page.replace(RELATIVES_MARK, self._pages.relatives(listing, catalogue))
            for ending, content in (downloads | {"html": stamped(page)}).items():
                folder.update(f"cases/{listing.stem}.{ending}", content)
        folder.update("index.html", stamped(self._pages.index(catalogue, summary, data_address)))
        folder.drop_all_but(self._files, self._addresses.owners)

    def close(self) -> None:
        self._spool.close()
        self._catalogue.close()
        self._folder.close()
