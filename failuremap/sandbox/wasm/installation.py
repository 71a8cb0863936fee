"""Finding the engine, and a folder into which it can unpack itself.

The engine loads native code from that folder, so nobody but the user may be able to write to it. Left to
itself, it would use a folder with a known name in the shared temporary directory.
"""

from __future__ import annotations

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple

from failuremap.errors import SandboxError
from failuremap.sandbox.backend import code_digest
from failuremap.sandbox.wasm.worker_messages import EngineFacts

_FORMAT = 1
_FACTS = "facts.txt"
_LIBRARY = "eryx-embedded/python-stdlib"
_HOW_TO_INSTALL = (
    'it is the extra wasm, which pip install ".[wasm]" adds from a checkout, '
    "under a 64-bit CPython 3.12 or later that is not free-threaded"
)


@dataclass(frozen=True, slots=True)
class Installation:
    """What a worker needs in order to start. `digest` is that of all the code of `fmap`'s sandboxes."""

    engine: str
    import_path: tuple[str, ...]
    digest: str


def find_installation() -> Installation:
    """Raises `SandboxError` if the engine is not installed."""
    packages = [util.find_spec(name) for name in ("failuremap", "eryx", "tzdata", "platformdirs")]
    origins = [package.origin for package in packages if package and package.origin]
    version = next((found.version for found in metadata.distributions(name="pyeryx")), None)
    if version is None or len(origins) < len(packages):
        raise SandboxError(f"the WebAssembly engine is not installed: {_HOW_TO_INSTALL}")
    return Installation(
        f"pyeryx-{version}",
        tuple(dict.fromkeys(str(Path(origin).absolute().parents[1]) for origin in origins)),
        code_digest(),
    )


class EngineFolder(NamedTuple):
    path: str
    is_temporary: bool

    def facts_of_the_engine(self) -> EngineFacts | None:
        """What `keep_facts` last stored, or None if there is nothing or the unpacked library is incomplete.

        A program that tidies caches may have removed some of it. The engine would not notice, but it unpacks
        the library again if all of it has gone.
        """
        try:
            files, *facts = Path(self.path, _FACTS).read_text("utf-8").split("\n")
        except (OSError, ValueError):
            return None
        if len(facts) != 2:  # another process is writing it
            return None
        if files == self._files_in_the_library():
            return EngineFacts(*facts)
        shutil.rmtree(Path(self.path, _LIBRARY), ignore_errors=True)
        return None

    def keep_facts(self, facts: EngineFacts) -> None:
        with suppress(OSError):  # it costs only speed
            Path(self.path, _FACTS).write_text("\n".join([self._files_in_the_library(), *facts]), "utf-8")

    def _files_in_the_library(self) -> str:
        return str(sum(len(files) for _, _, files in os.walk(Path(self.path, _LIBRARY))))


def engine_folder(engine: str) -> EngineFolder:
    """A folder in the user's cache if that is safe, or else one that lasts as long as this process."""
    from platformdirs import user_cache_path

    with suppress(OSError, RuntimeError):
        if (ours := user_cache_path("failuremap", appauthor=False)).is_absolute():
            folder = ours.resolve() / f"wasm-{_FORMAT}-{engine}"
            if _is_safe(folder):
                folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                if _is_safe(folder) and os.access(folder, os.W_OK):
                    return EngineFolder(str(folder), False)
    return EngineFolder(_temporary(os.getpid()), True)


def _is_safe(folder: Path) -> bool:
    """Whether only the user and root could change or replace it, so far as it exists."""
    if sys.platform == "win32":  # there, the user's local application data is the user's alone
        return True
    for path in filter(os.path.lexists, (folder, *folder.parents)):
        status = path.lstat()
        guards_its_entries = status.st_mode & stat.S_ISVTX and path != folder
        if status.st_uid not in (0, os.geteuid()) or (status.st_mode & 0o022 and not guards_its_entries):
            return False
    return True


@cache
def _temporary(owner: int) -> str:
    """A temporary folder that the process `owner` removes as it exits. A forked child gets its own."""
    folder = tempfile.mkdtemp(prefix="fmap-engine-")

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder
