"""Making the interpreter look as it does under `python script.py`."""

from __future__ import annotations

import builtins
import os
import site
import sys
from _frozen_importlib_external import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def arrange(path: str) -> dict[str, Any]:
    """Set up this interpreter for the script at `path`, and return the globals that it starts with."""
    site.setquit()
    site.setcopyright()
    site.sethelper()
    os.environ.pop("LD_LIBRARY_PATH", None)
    sys.argv[:] = [path]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[:] = [sys.executable, path]
    sys.path.insert(0, os.path.dirname(path))
    for name in [name for name in sys.modules if name.partition(".")[0] == "server"]:
        del sys.modules[name]
    _let_shutil_copy(os.path.dirname(path))
    names = {"__file__": path, "__builtins__": builtins, "__loader__": SourceFileLoader("__main__", path)}
    if sys.version_info < (3, 15):
        names["__cached__"] = None
    return names


def _let_shutil_copy(scratch: str) -> None:
    """Seccomp cannot see paths, so it refuses `chmod` and `utime` everywhere. `shutil` calls them after
    each copy: within scratch, it alone is let off. Anyone else hears the refusal."""

    def lenient(function: Callable[..., None]) -> Callable[..., None]:
        def change_metadata(path: Any, *arguments: Any, **options: Any) -> None:
            try:
                function(path, *arguments, **options)
            except PermissionError:
                by_shutil = sys._getframe(1).f_globals.get("__name__") == "shutil"
                if not (by_shutil and os.path.realpath(os.fsdecode(path)).startswith(scratch + "/")):
                    raise

        change_metadata.__name__ = change_metadata.__qualname__ = function.__name__
        for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if function in supporters:
                supporters.add(change_metadata)
        return change_metadata

    os.chmod, os.utime = lenient(os.chmod), lenient(os.utime)
