"""Relative paths in one form on every system."""

from __future__ import annotations

import os


def relative(path: str | os.PathLike[str], start: str = os.curdir) -> str:
    """The path relative to `start`, with forward slashes. A path on another Windows drive stays absolute."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")
