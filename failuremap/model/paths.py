"""Paths as every system can write them."""

from __future__ import annotations

import os


def relative(path: str | os.PathLike[str], start: str = os.curdir) -> str:
    """With forward slashes. On Windows, no relative path leads to another drive: that one is given whole."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")
