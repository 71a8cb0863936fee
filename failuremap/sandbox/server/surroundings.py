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

_TIDY_MODULES = ("shutil", "pathlib._os", "dbm.dumb", "mailbox")


def arrange(path: str) -> dict[str, Any]:
    """Set up this interpreter for the script at `path`, and return the globals that it starts with."""
    site.setquit()
    site.setcopyright()
    site.sethelper()
    for needed_only_to_start in ("LD_LIBRARY_PATH", "LD_BIND_NOW", "MIMALLOC_ARENA_RESERVE"):
        os.environ.pop(needed_only_to_start, None)
    sys.argv[:] = [path]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[:] = [sys.executable, path]
    scratch = os.path.dirname(path)
    for name in [name for name in sys.modules if name.partition(".")[0] == "server"]:
        del sys.modules[name]
    os.chmod, os.utime = _LenientToTheLibrary(os.chmod, scratch), _LenientToTheLibrary(os.utime, scratch)
    names = {"__file__": path, "__builtins__": builtins, "__loader__": SourceFileLoader("__main__", path)}
    if sys.version_info < (3, 15):
        names["__cached__"] = None
    return names


class _LenientToTheLibrary:
    """A wrapper for `os.chmod` or `os.utime` that hides seccomp's refusal from a few library modules.

    Seccomp cannot see paths, so it refuses both calls everywhere. Those modules call them only to tidy up
    after writing a file, so within scratch their error is dropped. Any other caller gets it.

    It is an object because, like the built-in that it replaces, it must not become a method in a class.
    """

    def __init__(self, function: Callable[..., None], scratch: str) -> None:
        self.__name__ = function.__name__
        self._function = function
        self._scratch = scratch + "/"
        for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if function in supporters:
                supporters.add(self)

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> None:
        try:
            self._function(path, *arguments, **options)
        except PermissionError:
            let_off = sys._getframe(1).f_globals.get("__name__") in _TIDY_MODULES
            if not (let_off and os.path.realpath(os.fsdecode(path)).startswith(self._scratch)):
                raise
