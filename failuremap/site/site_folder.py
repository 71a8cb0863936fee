"""A site's folder. Its manifest says which files are ours, and no other is replaced or deleted."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from failuremap.errors import InputError
from failuremap.record.json_values import counted
from failuremap.site.addresses import Owner
from failuremap.writing.destinations import naming
from failuremap.writing.notices import warn

SITE_FORMAT = 3
_MANIFEST = ".fmap-site.json"
_EDITED = ".fmap-edited"
_DIGITS = 16  # of a digest that only has to tell an edit
_DRAFT = ".fmap-site.tmp"
_STEM = re.compile(
    r"index|cases/[A-Za-z]+-[0-9a-f]+(\.[0-9]+)?|assets/(site|index|cases|[a-z_]+(\.[a-z]+)?\.[0-9a-f]{16})"
)
_ENDINGS = {"html", "json", "zip", "css", "js", "mjs", "wasm"}
_IN_EVERY_FORMAT_1_SITE = {"index": "html", "assets/site": "css js", "assets/cases": "js"}

Files = Mapping[str, str]  # each stem with the endings of its files, as in {"cases/FA-1": "html json zip"}


class SiteFolder:
    """A site's folder, locked against other builds until `close` is called."""

    def __init__(self, path: str) -> None:
        self._root = Path(path)
        self.owners: Mapping[str, Owner] = {}  # in the last build
        self._earlier_digests: Mapping[str, object] = {}
        self._digests: dict[str, str] = {}
        for name in ("cases", "assets", _EDITED):
            if (self._root / name).is_symlink():
                raise InputError(
                    f"{self._root / name} is a link, and a site is written only inside its folder"
                )
        with ExitStack() as stack:
            try:
                for name in ("cases", "assets"):
                    (self._root / name).mkdir(parents=True, exist_ok=True)
                _lock(self._root, stack)
            except BlockingIOError:
                raise InputError(f"another fmap site is writing to {path}; try again when it ends") from None
            except OSError as error:
                raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None
            self._earlier = self._read_manifest()
            self._refuse_foreign({"index": "html"})  # before any script is run
            self.close = stack.pop_all().close

    def claim(self, files: Files, owners: Mapping[str, Owner]) -> None:
        """Add files to the manifest before writing them, so that a killed build leaves none unlisted."""
        self._refuse_foreign(files)
        self._keep_edits()
        both = {**files, **self._earlier}
        for stem in files.keys() & self._earlier.keys():
            both[stem] = " ".join(sorted({*files[stem].split(), *self._earlier[stem].split()}))
        self._write_manifest(both, owners)

    def write(self, name: str, parts: Iterable[bytes]) -> None:
        """Write a temporary file and rename it.

        That replaces a link, where a direct write would follow it.
        """
        draft = self._root / _DRAFT
        draft.unlink(missing_ok=True)
        with naming(str(self._root / name)), open(draft, "xb") as file:
            file.writelines(parts)
        self._digests[name] = _digest_of(draft)
        os.replace(draft, self._root / name)

    def update(self, name: str, content: bytes) -> None:
        """Write a file only if it has changed, so that it keeps its date and need not be uploaded again."""
        with suppress(OSError):
            path = self._root / name
            if not path.is_symlink() and path.stat().st_size == len(content) and path.read_bytes() == content:
                self._digests[name] = hashlib.sha256(content).hexdigest()[:_DIGITS]
                return
        self.write(name, [content])

    def drop_all_but(self, files: Files, owners: Mapping[str, Owner]) -> None:
        for name in _names(self._earlier, but_not=files):
            with suppress(FileNotFoundError, IsADirectoryError):
                (self._root / name).unlink()
        self._write_manifest(files, owners)

    def _keep_edits(self) -> None:
        """Copy aside each of our files that has been changed since, under a name that no other edit has."""
        kept = []
        for name in _names(self._earlier, but_not={}):
            path, written = self._root / name, self._earlier_digests.get(name)
            if written and path.is_file() and not path.is_symlink() and (now := _digest_of(path)) != written:
                copy = self._root / _EDITED / f"{path.stem}.{now}{path.suffix}"
                with naming(str(copy)):
                    copy.parent.mkdir(exist_ok=True)
                    copy.unlink(missing_ok=True)
                    shutil.copy2(path, copy)
                kept.append(name)
        if kept:
            which = kept[0] + (f" and {counted(len(kept) - 1, 'other file')}" if kept[1:] else "")
            warn(f"this build replaces your edits to {which}; copies are in {self._root / _EDITED}")

    def _refuse_foreign(self, files: Files) -> None:
        new = (name for name in _names(files, but_not=self._earlier) if os.path.lexists(self._root / name))
        folders = (name for name in _names(files, but_not={}) if os.path.isdir(self._root / name))
        if name := next(new, None) or next(folders, None):
            raise InputError(
                f"{self._root / name} was not written by fmap site; move it, or name another folder"
            )

    def _read_manifest(self) -> Files:
        path = self._root / _MANIFEST
        try:
            match json.loads(path.read_bytes()):
                case {"site_format": 1, "cases": dict(cases)}:
                    files = {f"cases/{stem}": endings for stem, endings in cases.items()}
                    files |= _IN_EVERY_FORMAT_1_SITE
                case {"site_format": 2, "files": dict(files)}:
                    pass
                case {
                    "site_format": 3,
                    "files": dict(files),
                    "owners": dict(owners),
                    "digests": dict(digests),
                }:
                    self.owners = {
                        stem: Owner(*str(text).partition(" ")[::2]) for stem, text in owners.items()
                    }
                    self._earlier_digests = digests
                    if not all(_STEM.fullmatch(f"cases/{stem}") for stem in owners):
                        raise ValueError("it names a file that no site has")
                case _:
                    raise ValueError(f"this fmap knows only formats 1 to {SITE_FORMAT}")
            for stem, endings in files.items():
                if not (
                    _STEM.fullmatch(stem)
                    and isinstance(endings, str)
                    and _ENDINGS.issuperset(endings.split())
                ):
                    raise ValueError("it names a file that no site has")
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} cannot be read ({error}); build the site in an empty folder") from None
        return files

    def _write_manifest(self, files: Files, owners: Mapping[str, Owner]) -> None:
        """It has digests only of what this build has written, so a killed build's files are no edits."""
        self._digests.pop(_MANIFEST, None)
        manifest = {
            "site_format": SITE_FORMAT,
            "files": files,
            "owners": {stem: " ".join(owner) for stem, owner in owners.items()},
            "digests": self._digests,
        }
        self.write(_MANIFEST, [json.dumps(manifest).encode()])


def _digest_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


def _lock(folder: Path, stack: ExitStack) -> None:
    """Raises `BlockingIOError` if another build has the folder. A build that is killed leaves no lock."""
    if sys.platform == "win32":
        try:  # Windows deletes such a file as its holder ends
            stack.callback(
                os.close, os.open(folder / ".fmap-site.lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            )
        except FileExistsError:
            raise BlockingIOError from None
    else:
        import fcntl

        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _names(files: Files, but_not: Files) -> Iterator[str]:
    for stem, endings in files.items():
        spared = but_not.get(stem, "").split()
        yield from (f"{stem}.{ending}" for ending in endings.split() if ending not in spared)
