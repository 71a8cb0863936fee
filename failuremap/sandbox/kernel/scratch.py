"""A server's scratch folder, from outside: placing the script, measuring what it wrote, and clearing it."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from failuremap.sandbox.limits import TOO_MANY_BYTES, TOO_MANY_ENTRIES
from failuremap.sandbox.options import MAX_SCRATCH_BYTES, MAX_SCRATCH_ENTRIES
from failuremap.sandbox.server import scratch_removal
from failuremap.sandbox.server.wire import SCRIPT_NAME

_MOST_OPEN_FOLDERS = 200
_TOO_TANGLED = f"made a tree in its scratch folder that branches at more than {_MOST_OPEN_FOLDERS} levels"
_LONG_AGO = 1_000_000_000  # the folder's time until a script changes it; ZIP files take none before 1980
_ROOM_FOR_AN_ENTRY = 1 << 16
_MAKES_UNNAMED_FILES = re.compile(rb"TemporaryFile|O_TMPFILE")


def fresh_path() -> str:
    """A new path for a scratch folder.

    `tempfile.gettempdir` is avoided: it tests a folder with a file, which a signal can leave behind.
    """
    named = os.environ.get("TMPDIR", "")
    parent = named if os.access(os.path.join(named, ""), os.W_OK | os.X_OK) else "/tmp"
    return os.path.join(os.path.realpath(parent), f"fmap-{os.urandom(8).hex()}")


class Scratch:
    """A scratch folder. The script's file is reused while no other appears, since creating one is slow."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._script_path = os.path.join(path, SCRIPT_NAME)
        self._script: int | None = None
        self._inode = 0
        self._source = b""

    def place(self, source: bytes) -> None:
        if self._script is None:
            self._script = os.open(self._script_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
            self._inode, self._source = os.fstat(self._script).st_ino, b""
            os.utime(self.path, (_LONG_AGO, _LONG_AGO))
        written = 0
        try:
            while written < len(source):
                written += os.pwrite(self._script, source[written:], written)
        except OSError as error:
            error.filename = self._script_path
            raise
        if written < len(self._source):
            os.ftruncate(self._script, written)
        self._source = source

    def is_untouched(self) -> bool:
        if os.listdir(self.path) != [SCRIPT_NAME]:
            return False
        status = os.lstat(self._script_path)
        return (status.st_ino, status.st_size) == (self._inode, len(self._source))

    def excess(self, unnamed_bytes: int = 0) -> str | None:
        """Which limit the folder is past, if any. The script may still be changing it.

        It descends by descriptor, so no link or rename can lead it out of the folder.
        """
        size, entries = unnamed_bytes - len(self._source), -1  # script.py does not count toward the quota
        counted: set[int] = set()
        levels: list[tuple[int, list[str]]] = []  # open folders, and their subfolders that are left
        folder: int | None = os.open(self.path, scratch_removal.OPEN_FOLDER)
        try:
            while True:
                if folder is not None:
                    levels.append((folder, []))
                    with os.scandir(folder) as listing:
                        for entry in listing:
                            entries += 1
                            size += _measure(entry, levels[-1][1], counted)
                            if entries > MAX_SCRATCH_ENTRIES:
                                return TOO_MANY_ENTRIES
                if size > MAX_SCRATCH_BYTES:
                    return TOO_MANY_BYTES
                if len(levels) > _MOST_OPEN_FOLDERS:
                    return _TOO_TANGLED
                if not levels:
                    return None
                parent, subfolders = levels[-1]
                folder = _open_subfolder(parent, subfolders.pop()) if subfolders else None
                if not subfolders:
                    os.close(levels.pop()[0])
        finally:
            for parent, _ in levels:
                os.close(parent)

    def may_have_run_out(self) -> bool:
        """Whether the last script may have found the disk full. It can catch the error and say nothing."""
        disk = os.statvfs(self.path)
        free_bytes = disk.f_bavail * disk.f_frsize
        free_entries = disk.f_favail if disk.f_files else MAX_SCRATCH_ENTRIES
        # By now this script, and those beside it, may have released what they held.
        if free_bytes >= 4 * MAX_SCRATCH_BYTES and free_entries >= MAX_SCRATCH_ENTRIES:
            return False
        made_an_entry = os.stat(self.path).st_mtime != _LONG_AGO
        os.utime(self.path, (_LONG_AGO, _LONG_AGO))
        could_make_none = free_bytes < _ROOM_FOR_AN_ENTRY or not free_entries
        return made_an_entry or could_make_none or bool(_MAKES_UNNAMED_FILES.search(self._source))

    def clear(self) -> None:
        self._close_script()
        scratch_removal.empty(self.path)

    def remove(self) -> None:
        self._close_script()
        scratch_removal.remove(self.path)

    def _close_script(self) -> None:
        if self._script is not None:
            script, self._script = self._script, None
            os.close(script)


def _measure(entry: os.DirEntry[str], subfolders: list[str], counted: set[int]) -> int:
    try:
        status = entry.stat(follow_symlinks=False)
    except FileNotFoundError:
        return 0
    if stat.S_ISDIR(status.st_mode):
        subfolders.append(entry.name)
        return 0
    if status.st_ino in counted:
        return 0
    counted.add(status.st_ino)
    return status.st_size


def _open_subfolder(parent: int, name: str) -> int | None:
    """Open a subfolder, or give None if it has gone.

    An unreadable one is made readable, or it could hide files.
    """
    with suppress(FileNotFoundError, NotADirectoryError):
        if not hasattr(os, "O_PATH"):
            return os.open(name, scratch_removal.OPEN_FOLDER, dir_fd=parent)
        handle = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            mode = os.fstat(handle).st_mode
            if mode & 0o500 != 0o500:
                os.chmod(f"/proc/self/fd/{handle}", mode | 0o500)
            return os.open(".", scratch_removal.OPEN_FOLDER, dir_fd=handle)
        finally:
            os.close(handle)
    return None
