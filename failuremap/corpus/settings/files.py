"""Finding the file of settings: in the working tree, or in a commit."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from failuremap.model.errors import InputError
from failuremap.model.options import MIB, size_text
from failuremap.model.settings import Settings

if TYPE_CHECKING:
    from failuremap.corpus.git.repository import Repository

_OWN_FILE, _SHARED_FILE = "fmap.toml", "pyproject.toml"
_LARGEST = 4 * MIB
_MOST_DOTS = 500  # tomllib takes quadratic time and memory over a key of many parts


def working_settings() -> Settings:
    """The nearest settings, from the current folder up to the top of the repository.

    Outside a repository, only the current folder is searched.
    """
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return Settings()
    root = next((top for top in (here, *here.parents) if os.path.lexists(top / ".git")), here)

    def read(path: Path) -> bytes | None:
        if not os.path.isfile(path):
            return None
        if not path.resolve().is_relative_to(root):
            if path.name == _SHARED_FILE:
                return None
            raise InputError(f"{os.path.relpath(path)} is a link that leads out of the repository")
        try:
            with path.open("rb") as file:
                return file.read(_LARGEST + 1)
        except OSError as error:
            raise InputError(f"cannot read {os.path.relpath(path)}: {error.strerror}") from None

    return _nearest(here, root, read, "")


def committed_settings(repository: Repository, commit: str, name: str) -> Settings:
    """The settings as they are in a commit. `name` is what the user called the commit, for messages."""
    from failuremap.corpus.git.objects import Objects

    with closing(Objects(repository)) as objects:

        def read(path: Path) -> bytes | None:
            found = objects.find(commit, path.relative_to(repository.root).as_posix())
            if found is None or found.is_tree:
                return None
            with objects.opened(found.oid) as file:
                return file.read(_LARGEST + 1)

        return _nearest(Path.cwd(), Path(repository.root), read, f" in {name}")


def _nearest(here: Path, root: Path, read: Callable[[Path], bytes | None], version: str) -> Settings:
    for folder in (folder for folder in (here, *here.parents) if folder.is_relative_to(root)):
        for path in (folder / _OWN_FILE, folder / _SHARED_FILE):
            place = os.path.relpath(path) + version
            if (content := read(path)) is not None and (table := _table(content, path, place)) is not None:
                from failuremap.corpus.settings.table import settings_in

                return replace(settings_in(table, place, folder, root), file=os.path.relpath(path))
    return Settings()


def _table(content: bytes, path: Path, place: str) -> object:
    """The TOML table that holds fmap's settings in this file, or None.

    A `pyproject.toml` that never mentions fmap is not parsed, so its faults are not reported.
    """
    if path.name == _SHARED_FILE and b"fmap" not in content.replace(b"\0", b""):
        return None
    import tomllib

    if len(content) > _LARGEST:
        raise InputError(f"{place}: too large; it may be at most {size_text(_LARGEST)}")
    try:
        text = content.decode(json.detect_encoding(content))
        for number, line in enumerate(text.split("\n"), 1):
            if line.count(".") > _MOST_DOTS:
                raise InputError(f"{place}:{number}: a line may hold at most {_MOST_DOTS:,} dots")
        document = tomllib.loads(text + "\n")  # so that a fault on the last line has its number
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}:{number}: not {error.encoding.upper()} text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{place}: not TOML: {error!s:.300}") from None
    except RecursionError:
        raise InputError(f"{place}: values are nested too deeply") from None
    if path.name == _OWN_FILE:
        return document
    return tools.get("fmap") if isinstance(tools := document.get("tool"), dict) else None
