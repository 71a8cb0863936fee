"""A site's folder. Its manifest says which files are ours, and no other is replaced or deleted."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from failuremap.model.errors import InputError

SITE_FORMAT = 1
_MANIFEST = ".fmap-site.json"
_DRAFT = ".fmap-site.tmp"
_SHARED_FILES = ("index.html", "assets/site.css", "assets/site.js", "assets/cases.js")
_STEM = re.compile(r"[A-Za-z]+-[0-9a-f]+(\.[0-9]+)?")
WITH_DOWNLOADS, PAGE_ALONE = "html json zip", "html"


class SiteFolder:
    """Cases are given as each stem with the endings of its files."""

    def __init__(self, path: str) -> None:
        self._root = Path(path)
        for name in ("cases", "assets"):
            if (self._root / name).is_symlink():
                raise InputError(
                    f"{self._root / name} is a link, and a site is written only inside its folder"
                )
        earlier = self._read_manifest()
        self._earlier = earlier or {}
        if earlier is None:
            self._refuse_foreign(_SHARED_FILES)
        try:
            for name in ("cases", "assets"):
                (self._root / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None

    def claim(self, cases: Mapping[str, str]) -> None:
        """Before any is written, so that a build that is killed leaves nothing that the next one disowns."""
        self._refuse_foreign(_files(cases, but_not=self._earlier))
        self._refuse_foreign(
            name for name in chain(_SHARED_FILES, _files(cases, {})) if os.path.isdir(self._root / name)
        )
        kept = {stem: endings for stem, endings in self._earlier.items() if endings == WITH_DOWNLOADS}
        self._write_manifest({**self._earlier, **cases, **kept})

    def write(self, name: str, parts: Iterable[bytes]) -> None:
        """Renaming replaces a link, where writing would follow it."""
        draft = self._root / _DRAFT
        draft.unlink(missing_ok=True)
        with open(draft, "xb") as file:
            file.writelines(parts)
        os.replace(draft, self._root / name)

    def update(self, name: str, content: bytes) -> None:
        """A file that is already right keeps its date, so that it need not be uploaded again."""
        with suppress(OSError):
            path = self._root / name
            if not path.is_symlink() and path.stat().st_size == len(content) and path.read_bytes() == content:
                return
        self.write(name, [content])

    def drop_all_but(self, cases: Mapping[str, str]) -> None:
        for name in _files(self._earlier, but_not=cases):
            with suppress(FileNotFoundError, IsADirectoryError):
                (self._root / name).unlink()
        self._write_manifest(cases)

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if os.path.lexists(self._root / name):
                raise InputError(
                    f"{self._root / name} was not written by fmap site; move it, or name another folder"
                )

    def _read_manifest(self) -> dict[str, str] | None:
        path = self._root / _MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["site_format"] != SITE_FORMAT:
                raise ValueError(f"this fmap knows only format {SITE_FORMAT}")
            cases: dict[str, str] = manifest["cases"]
            if not all(
                _STEM.fullmatch(stem) and endings in (WITH_DOWNLOADS, PAGE_ALONE)
                for stem, endings in cases.items()
            ):
                raise ValueError("it names a file that no site has")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} cannot be read ({error}); build the site in an empty folder") from None
        return cases

    def _write_manifest(self, cases: Mapping[str, str]) -> None:
        self.write(_MANIFEST, [json.dumps({"site_format": SITE_FORMAT, "cases": cases}).encode()])


def _files(cases: Mapping[str, str], but_not: Mapping[str, str]) -> Iterator[str]:
    for stem, endings in cases.items():
        yield from (
            f"cases/{stem}.{ending}" for ending in endings.split() if ending not in but_not.get(stem, "")
        )
