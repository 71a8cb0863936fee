"""Emptying a scratch folder that no script is using. Both `fmap` and the server do it.

`shutil.rmtree` gives up on very deep trees, and on folders that their owner may not list.
"""

from __future__ import annotations

import os
import stat

OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove(path: str) -> None:
    if os.path.isdir(path):
        empty(path)
        os.rmdir(path)


def empty(path: str) -> None:
    """Delete all that is in the folder. However deep the tree, it needs one descriptor and no long path."""
    os.chmod(path, 0o700)
    here = os.open(path, OPEN_FOLDER)
    try:
        unvisited = [_unlink_files(here)]  # the subfolders left at each level; the last is being emptied
        while unvisited != [[]]:
            if unvisited[-1]:
                os.chmod(unvisited[-1][-1], 0o700, dir_fd=here)
                here = _move(here, unvisited[-1][-1])
                unvisited.append(_unlink_files(here))
            else:
                unvisited.pop()
                here = _move(here, "..")
                os.rmdir(unvisited[-1].pop(), dir_fd=here)
    finally:
        os.close(here)


def _unlink_files(folder: int) -> list[str]:
    """Delete the folder's files, and return the names of its subfolders. Links are never followed."""
    subfolders = []
    for name in os.listdir(folder):
        if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            subfolders.append(name)
        else:
            os.unlink(name, dir_fd=folder)
    return subfolders


def _move(folder: int, name: str) -> int:
    there = os.open(name, OPEN_FOLDER, dir_fd=folder)
    os.close(folder)
    return there
