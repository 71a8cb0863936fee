"""The site, as one more format of the report. Pages wait on disk until every family is known."""

from __future__ import annotations

import hashlib
import json
import marshal
import re
import tempfile
import zlib
from collections import Counter, defaultdict
from itertools import chain

from failuremap.model.case import Case
from failuremap.model.report import Environment, Row, Status, Summary
from failuremap.output.site.folder import PAGE_ALONE, WITH_DOWNLOADS, SiteFolder
from failuremap.output.site.pages import ASSETS, FAMILY_MARK, LISTED_AT_ONCE, Listing, Pages, bundle

_SAFE_ID = re.compile(r"[A-Z]{1,40}-[0-9]{1,40}")


class SiteWriter:
    def __init__(self, folder: str, title: str, environment: Environment) -> None:
        self._folder = SiteFolder(folder)
        self._pages = Pages(title, environment)
        self._spool, self._listings = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._cases: dict[str, str] = {}
        self._copies = Counter[str]()
        self._families: dict[str, list[str]] = defaultdict(list)
        self._by_category: dict[str, Counter[Status]] = defaultdict(Counter)
        self._first: list[Listing] = []

    def add(self, row: Row, case: Case | None) -> None:
        """Without a `case`, the page holds only the findings."""
        stem, record = self._stem(row), case.record if case else None
        listing = Listing.of(stem, row, record)
        self._cases[stem] = WITH_DOWNLOADS if record else PAGE_ALONE
        self._by_category[listing.category][row.status] += 1
        if listing.family:
            self._families[listing.family].append(stem)
        if len(self._first) < LISTED_AT_ONCE:
            self._first.append(listing)
        self._listings.write(f"{json.dumps(listing)},\n".encode())
        downloads = (
            {"json": record.text.encode("utf-8", "surrogatepass"), "zip": bundle(stem, record)}
            if record
            else {}
        )
        files = (listing.family, self._pages.case(listing, row, case), downloads)
        marshal.dump(zlib.compress(marshal.dumps(files), 1), self._spool)

    def finish(self, summary: Summary) -> None:
        folder = self._folder
        folder.claim(self._cases)
        self._spool.seek(0)
        for stem in self._cases:
            family, page, downloads = marshal.loads(zlib.decompress(marshal.load(self._spool)))
            page = page.replace(
                FAMILY_MARK, self._pages.relatives(stem, self._families[family]) if family else ""
            )
            for ending, content in (downloads | {"html": page.encode()}).items():
                folder.update(f"cases/{stem}.{ending}", content)
        for name in ("site.css", "site.js"):
            folder.update(f"assets/{name}", (ASSETS / name).read_bytes())
        self._listings.seek(0)
        # A script, not JSON: a page that is opened from disk may not fetch.
        folder.write("assets/cases.js", chain([b"const CASES = [\n"], self._listings, [b"];\n"]))
        folder.update("index.html", self._pages.index(self._first, self._by_category, summary).encode())
        folder.drop_all_but(self._cases)

    def close(self) -> None:
        self._spool.close()
        self._listings.close()

    def _stem(self, row: Row) -> str:
        """Only an id of the plainest kind becomes a file's name."""
        stem = row.id or ""
        if not _SAFE_ID.fullmatch(stem):
            stem = f"entry-{hashlib.sha256(ascii(row.id or str(row.origin)).encode()).hexdigest()[:12]}"
        if stem not in self._cases:
            return stem
        self._copies[stem] += 1
        return f"{stem}.{self._copies[stem] + 1}"
